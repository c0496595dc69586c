// The hits by date (across) and distance (the nearest at the top).

const DAY = 86400000;
const [LEFT, RIGHT, TOP, BOTTOM] = [52, 24, 10, 26];

function add(parent, kind, attributes, content = "") {
  const element = parent.appendChild(document.createElementNS("http://www.w3.org/2000/svg", kind));
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = content;
  return element;
}

export function drawTimeline(svg, hits, chosen, onChoose) {
  const dated = hits.filter((hit) => hit.date);
  svg.replaceChildren();
  svg.toggleAttribute("hidden", !dated.length);
  if (!dated.length) return;
  const { width, height } = svg.getBoundingClientRect();
  const times = dated.map((hit) => Date.parse(hit.date));
  const [first, last] = [Math.min(...times) - 2 * DAY, Math.max(...times) + 2 * DAY];
  const [near, far] = [dated[0].distance, dated.at(-1).distance];
  const x = (time) => LEFT + ((time - first) / (last - first)) * (width - LEFT - RIGHT);
  const y = (distance) => TOP + ((distance - near) / (far - near || 1)) * (height - TOP - BOTTOM);
  const ticks = width < 500 ? 2 : 4;
  for (let tick = 0; tick <= ticks; tick++) {
    const time = first + ((last - first) * tick) / ticks;
    const anchor = tick === 0 ? "start" : tick === ticks ? "end" : "middle";
    add(svg, "line", { x1: x(time), x2: x(time), y1: TOP - 4, y2: height - BOTTOM + 8 });
    add(svg, "text", { x: x(time), y: height - 5, "text-anchor": anchor }, new Date(time).toISOString().slice(0, 10));
  }
  for (const distance of new Set([near, far])) add(svg, "text", { x: 12, y: y(distance) + 3 }, distance.toFixed(2));
  for (const hit of dated.toReversed()) {
    const kind = `${hit.hot_pixels ? "hot" : ""} ${hit.tile === chosen ? "chosen" : ""}`;
    const dot = add(svg, "circle", { cx: x(Date.parse(hit.date)), cy: y(hit.distance), r: 5, class: kind });
    add(dot, "title", {}, `${hit.rank}. ${hit.scene}`);
    dot.addEventListener("click", () => onChoose(hit.tile));
  }
}
