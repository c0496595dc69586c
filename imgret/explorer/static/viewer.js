// One scene, with pan and zoom. Positions are its pixels at the archive's resolution, with y running down.

const at = (x, y) => L.latLng(-y, x);

export class Viewer {
  constructor(element, tileSize, { onPoint, onBox }) {
    this.tileSize = tileSize;
    this.onBox = onBox;
    this.map = L.map(element, {
      crs: L.CRS.Simple, minZoom: -10, maxZoom: 5, zoomSnap: 0.25, attributionControl: false,
      doubleClickZoom: false, keyboard: false, zoomAnimation: false,
    });
    this.layers = L.layerGroup().addTo(this.map);
    this.marker = L.rectangle([at(0, 0), at(0, 0)], { color: "white", weight: 2, fill: false, interactive: false });
    this.map.on("click", ({ latlng }) => {
      if (this.scene && !this.drew) onPoint(this.scene.key, [latlng.lng, -latlng.lat]);
    });
    element.addEventListener("pointerdown", (event) => {
      this.drew = false;
      if (this.drawing && !event.target.closest(".leaflet-control")) this.#drag(event);
    });
  }

  show(scene, view) {
    const sameShape = this.scene?.width === scene.width && this.scene?.height === scene.height;
    const bounds = L.latLngBounds(at(0, 0), at(scene.width, scene.height));
    this.scene = scene;
    this.layers.clearLayers();
    this.marker.remove();
    // Stepping through the dates of one place keeps the view.
    if (!sameShape) this.map.fitBounds(bounds, { animate: false });
    const url = `api/scenes/${scene.key}/{out}/{x}/{y}.png?view=${view}`;
    L.tileLayer(url, { bounds, minZoom: -10, maxNativeZoom: 0, out: ({ z }) => -z }).addTo(this.layers);
    const style = { color: "#ff9440", weight: 1, dashArray: "4", fill: false, interactive: false };
    for (const [row, col] of scene.hot) L.rectangle(this.#tile(row, col), style).addTo(this.layers);
  }

  mark(row, col) {
    const bounds = this.#tile(row, col);
    this.marker.setBounds(bounds).addTo(this.map);
    if (!this.map.getBounds().contains(bounds)) this.map.panTo(bounds.getCenter(), { animate: false });
  }

  setDrawing(drawing) {
    this.drawing = drawing;
    this.map.getContainer().classList.toggle("drawing", drawing);
    this.map.dragging[drawing ? "disable" : "enable"]();
  }

  #tile(row, col) {
    const { width, height } = this.scene;
    return L.latLngBounds(at(col, row), at(Math.min(col + this.tileSize, width), Math.min(row + this.tileSize, height)));
  }

  #drag(first) {
    const start = this.map.mouseEventToLatLng(first);
    const move = (event) => this.marker.setBounds([start, this.map.mouseEventToLatLng(event)]).addTo(this.map);
    addEventListener("pointermove", move);
    addEventListener("pointerup", (last) => {
      removeEventListener("pointermove", move);
      if (Math.hypot(last.clientX - first.clientX, last.clientY - first.clientY) < 5) return;
      this.drew = true; // the click that follows is not a search of its own
      const box = L.latLngBounds(start, this.map.mouseEventToLatLng(last));
      this.onBox(this.scene.key, [box.getWest(), -box.getNorth(), box.getEast(), -box.getSouth()]);
    }, { once: true });
  }
}
