// The loop of the page: point at an example, read the hits, judge them, ask again.
// Names and labels only ever reach the page through textContent.

import { get, picture, post, send, thumbnail } from "./api.js";
import { HitMap } from "./map.js";
import { drawTimeline } from "./timeline.js";
import { Viewer } from "./viewer.js";

const $ = (id) => document.getElementById(id);
const filters = $("filters").elements;
const state = {
  example: null, // what the user pointed at
  marks: new Map(), // the judgements made since, which the next search uses
  asked: null, // the examples of the search on show
  judged: {}, // all that this assessor has saved for this label
  features: [], chosen: null, within: null, searches: 0, scenes: 0,
};

function say(text, isError = false) {
  $("message").textContent = text;
  $("message").classList.toggle("error", isError);
}

const safely = (action) => async (...values) => {
  try {
    await action(...values);
  } catch (error) {
    say(error.message, true);
  }
};
const on = (id, event, action) => $(id).addEventListener(event, safely(action));
const shownFeatures = () => state.features.filter(({ properties }) => properties.distance <= (state.within ?? Infinity));
const shownHits = () => shownFeatures().map(({ properties }) => properties);
const who = () => ({ assessor: $("assessor").value.trim(), label: $("label").value.trim() });

function question() {
  const where = filters.where.value.split(";").filter((test) => test.trim());
  if (filters.sensor.value) where.push(`sensor = ${filters.sensor.value}`);
  if (filters.cloud.value < 100) where.push(`cloud <= ${filters.cloud.value}%`);
  return {
    ...state.asked, where, view: $("view").value, k: +filters.k.value, group: filters.group.value,
    after: filters.after.value || null, before: filters.before.value || null,
    other_scenes: filters.other_scenes.checked, bbox: filters.in_view.checked ? map.bbox : null,
  };
}

async function search() {
  if (!state.asked) return;
  const [number, started] = [++state.searches, performance.now()];
  document.body.classList.add("busy");
  const answer = await post("search", question()).finally(() => document.body.classList.remove("busy"));
  if (number !== state.searches) return; // a later search has overtaken this one
  Object.assign(state, { features: answer.features, within: null, chosen: null });
  $("welcome").hidden = true;
  $("found").hidden = false;
  $("examples").replaceChildren(...["like", "unlike"].flatMap((kind) => answer[kind].map((example) =>
    Object.assign(new Image(), {
      src: example.picture ?? thumbnail(example.tile, $("view").value), title: example.title, alt: kind, className: kind,
    }))));
  const far = state.features.at(-1)?.properties.distance ?? 1;
  Object.assign($("threshold"), { min: state.features[0]?.properties.distance ?? 0, max: far, value: far });
  $("hits").replaceChildren(...shownHits().map(card));
  $("hits").scrollTop = 0;
  redraw(!filters.in_view.checked);
  const method = answer.method === "annoy" ? "through Annoy" : "by an exact scan";
  say(`${state.features.length || "No"} hits, ${method}, in ${Math.round(performance.now() - started)} ms.`);
  return answer;
}

async function startFrom(example) {
  state.example = example;
  state.marks.clear();
  const answer = await searchAgain();
  const [key, row, col] = answer?.like[0].tile?.split("-") ?? [];
  if (key && key === viewer.scene?.key) viewer.mark(+row, +col);
}

function searchAgain() {
  const marked = (value) => [...state.marks].filter(([, right]) => right === value).map(([tile]) => ({ tile }));
  state.asked = { like: [state.example, ...marked(true)], unlike: marked(false) };
  return search();
}

function card(hit) {
  const item = $("hit").content.firstElementChild.cloneNode(true);
  const heat = hit.heat || "cold";
  const texts = {
    rank: hit.rank, distance: hit.distance.toFixed(2), scene: hit.scene, heat,
    when: [hit.date, hit.whereabouts].filter(Boolean).join(", "),
    split: `heat ${hit.heat_distance.toFixed(1)}, look ${hit.look_distance.toFixed(1)}`,
  };
  for (const [name, text] of Object.entries(texts)) item.querySelector(`.${name}`).textContent = text;
  item.querySelector("img").src = picture(hit.view, $("view").value);
  item.dataset.tile = hit.tile;
  item.title = [hit.scene, hit.heat, hit.sensor, hit.lon === null ? "" : `${hit.lon}, ${hit.lat}`, hit.tile].filter(Boolean).join("\n");
  item.addEventListener("click", safely(({ target }) => {
    const right = target.matches(".yes");
    return target.matches("button") ? judge(hit.tile, state.judged[hit.tile] === right ? null : right) : choose(hit.tile, hit.rank);
  }));
  item.addEventListener("dblclick", safely(({ target }) => target.matches("button") || startFrom({ tile: hit.tile })));
  return item;
}

function redraw(fitMap = false) {
  const hits = shownHits();
  [...$("hits").children].forEach((item, index) => {
    const judged = state.judged[item.dataset.tile];
    item.hidden = index >= hits.length;
    item.className = `${judged === true ? "right" : judged === false ? "wrong" : ""} ${state.chosen && index + 1 === state.rank ? "chosen" : ""}`;
  });
  $("threshold-value").value = state.within === null ? "none" : `${state.within.toFixed(2)} (${hits.length} hits)`;
  $("again").textContent = state.marks.size ? `Search again with ${state.marks.size} marks` : "Search again";
  map.show(shownFeatures(), fitMap);
  map.choose(state.chosen);
  drawTimeline($("timeline"), hits, state.chosen, safely(choose));
}

// Two events may lie in one tile, and then the rank tells them apart.
async function choose(tile, rank = shownHits().find((hit) => hit.tile === tile)?.rank) {
  Object.assign(state, { chosen: tile, rank });
  redraw();
  $("hits").children[rank - 1]?.focus();
  const [key, row, col] = tile.split("-");
  if (key !== viewer.scene?.key) await showScene(key);
  if (state.chosen === tile && viewer.scene.key === key) viewer.mark(+row, +col);
}

let saving = Promise.resolve();

async function judge(tile, relevant) {
  if (!who().assessor) {
    $("assessor").focus();
    throw new Error("Enter your name as assessor first. Judgements are saved under it.");
  }
  const before = state.judged[tile];
  state.judged[tile] = relevant;
  relevant === null ? state.marks.delete(tile) : state.marks.set(tile, relevant);
  redraw();
  // One at a time, so that quick keys are saved in the order they were pressed.
  const judgement = { ...who(), tile, relevant };
  saving = saving.catch(() => {}).then(() => post("judge", judgement));
  try {
    say(`${Object.keys(await saving).length} judgements saved in ${archive.judgements}`);
  } catch (error) {
    state.judged[tile] = before;
    redraw();
    throw error;
  }
}

async function loadJudgements() {
  for (const id of ["assessor", "label"]) localStorage.setItem(id, $(id).value);
  state.judged = who().assessor ? await post("judged", who()) : {};
  redraw();
}

async function onKey(event) {
  if (event.target.matches("input:not([type=checkbox]), select") || event.ctrlKey || event.metaKey || event.altKey) return;
  const [hits, key] = [shownHits(), event.key.toLowerCase()];
  const at = state.chosen ? hits.findIndex((hit) => hit.rank === state.rank) : -1;
  const columns = getComputedStyle($("hits")).gridTemplateColumns.split(" ").length;
  const move = (by) => {
    const { tile, rank } = hits[at < 0 ? 0 : Math.min(Math.max(at + by, 0), hits.length - 1)];
    return choose(tile, rank);
  };
  const moves = { arrowright: 1, arrowleft: -1, arrowdown: columns, arrowup: -columns };
  if (key === "s" && state.example) return searchAgain();
  if (!hits.length) return;
  if (key in moves) {
    event.preventDefault();
    return move(moves[key]);
  }
  if (at < 0) return;
  if (key === "l") return startFrom({ tile: state.chosen });
  if (key === "u") return judge(state.chosen, null);
  if (key === "y" || key === "n") {
    event.preventDefault();
    return Promise.all([judge(state.chosen, key === "y"), who().assessor && move(1)]);
  }
}

async function showScene(key) {
  const number = ++state.scenes;
  const scene = await get(`scenes/${key}`);
  if (number !== state.scenes) return;
  viewer.show(scene, $("view").value);
  if (![...$("scene-list").options].some(({ value }) => value === key)) $("scene-list").add(new Option(scene.name, key), 0);
  $("scene-list").value = key;
  $("scene-name").textContent = [scene.date, scene.sensor, `${scene.width} × ${scene.height} px`].filter(Boolean).join(" · ");
}

async function listScenes() {
  const text = $("scene-text").value;
  const { scenes, total } = await get(`scenes?text=${encodeURIComponent(text)}`);
  if (text !== $("scene-text").value) return;
  const options = scenes.map((scene) => new Option(`${scene.hot ? "▲ " : ""}${scene.name}`, scene.key));
  if (total > scenes.length) options.push(Object.assign(new Option(`${total - scenes.length} more: type to narrow`, ""), { disabled: true }));
  $("scene-list").replaceChildren(...options);
  if (scenes.length) await showScene((scenes.find((scene) => scene.hot) ?? scenes[0]).key);
}

function stepScene(by) {
  const option = $("scene-list").options[$("scene-list").selectedIndex + by];
  return option?.value && showScene(option.value);
}

async function useFile(file) {
  if (file) await startFrom(await (await send(`upload?name=${encodeURIComponent(file.name)}`, file)).json());
}

function setDrawing(drawing) {
  $("draw").setAttribute("aria-pressed", drawing);
  viewer.setDrawing(drawing);
}

async function download() {
  const kind = $("export").value;
  $("export").value = "";
  const response = await send(`export/${kind}`, JSON.stringify({ ...question(), within: state.within }));
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(await response.blob()), download: `hits.${kind}` });
  link.click();
  URL.revokeObjectURL(link.href);
}

async function evaluate() {
  await saving;
  const { queries, systems } = await post("evaluate", who());
  const scores = Object.entries(systems).map(([name, score]) => `${name} ${score.toFixed(3)}`).join(", ");
  say(`mAP over the judged tiles, with each of the ${queries} right ones as a query: ${scores}.`);
}

async function saveWatch() {
  const name = prompt("Name this watch. Each later ingest will test its new scenes.", who().label);
  if (!name) return;
  const watch = await post("watch", { ...question(), within: state.within, name });
  say(`Watching for ${watch.name} within ${watch.threshold.toFixed(2)}. Alerts go to ${watch.notify}`);
}

const archive = await get("archive");
const viewer = new Viewer($("viewer"), archive.tile_size, {
  onPoint: safely((scene, point) => startFrom({ scene, point })),
  onBox: safely((scene, box) => {
    setDrawing(false);
    return startFrom({ scene, box });
  }),
});
const map = new HitMap($("map"), { onChoose: safely(choose), onMove: safely(() => filters.in_view.checked && search()) });

document.title = `${archive.name} · imgret`;
$("summary").textContent = `${archive.name}: ${archive.scenes.toLocaleString()} scenes, ${archive.tiles.toLocaleString()} tiles`;
$("view-choice").hidden = !archive.infrared;
$("label").value = localStorage.getItem("label") ?? (archive.infrared ? "eruption" : "target");
$("assessor").value = localStorage.getItem("assessor") ?? "";
for (const sensor of archive.sensors) filters.sensor.add(new Option(sensor));
if (archive.attributes.length) filters.where.title = `Your attributes: ${archive.attributes.join(", ")}`;

on("filters", "change", search);
on("status", "change", search);
on("filters", "submit", (event) => event.preventDefault());
on("filters", "input", () => ($("cloud-value").value = `${filters.cloud.value}%`));
on("threshold", "input", ({ target }) => {
  state.within = +target.value >= target.max - 1e-6 ? null : +target.value + 1e-6;
  redraw();
});
on("view", "change", () => Promise.all([viewer.scene && showScene(viewer.scene.key), search()]));
on("assessor", "change", loadJudgements);
on("label", "change", loadJudgements);
on("scene-text", "input", listScenes);
on("scene-list", "change", ({ target }) => showScene(target.value));
on("earlier", "click", () => stepScene(1));
on("later", "click", () => stepScene(-1));
on("draw", "click", () => setDrawing(!viewer.drawing));
on("choose", "click", () => $("file").click());
on("file", "change", ({ target }) => useFile(target.files[0]).finally(() => (target.value = "")));
on("again", "click", searchAgain);
on("export", "change", download);
on("evaluate", "click", evaluate);
on("watch", "click", saveWatch);
addEventListener("keydown", safely(onKey));
addEventListener("resize", () => redraw());
for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, safely((event) => {
    event.preventDefault();
    document.body.classList.toggle("dropping", type === "dragover");
    return type === "drop" && useFile(event.dataTransfer.files[0]);
  }));
}
await safely(() => Promise.all([listScenes(), loadJudgements()]))();
