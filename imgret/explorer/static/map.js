// The hits on the Earth. With no internet there is no base map, so a graticule and a scale give the bearings.

const STEPS = [60, 30, 10, 5, 2, 1, 0.5, 0.2, 0.1, 0.05, 0.02, 0.01, 0.005, 0.002, 0.001];

// Leaflet treats a string as HTML, and an element as it is.
const text = (content) => Object.assign(document.createElement("span"), { textContent: content });

export class HitMap {
  constructor(element, { onChoose, onMove }) {
    this.onChoose = onChoose;
    this.map = L.map(element, { attributionControl: false, maxZoom: 18, keyboard: false, zoomAnimation: false });
    this.grid = L.layerGroup().addTo(this.map);
    this.layers = L.featureGroup().addTo(this.map);
    this.dots = new Map();
    L.control.scale({ imperial: false, position: "topright" }).addTo(this.map);
    this.map.on("moveend", () => this.#graticule());
    this.map.setView([10, 0], 0);
    this.map.on("dragend zoomend", onMove);
  }

  show(features, fit) {
    this.layers.clearLayers();
    this.dots.clear();
    for (const feature of features.toReversed()) {
      const { lon, lat, rank, scene, tile, hot_pixels: hot } = feature.properties;
      if (lon === null) continue;
      const colour = hot ? "#ff9440" : "#5cb3ff";
      if (feature.geometry) L.geoJSON(feature, { color: colour, weight: 1, fillOpacity: 0.04, interactive: false }).addTo(this.layers);
      const dot = L.circleMarker([lat, lon], { radius: 5, color: "#14171c", weight: 1, fillColor: colour, fillOpacity: 0.9 });
      this.dots.set(tile, dot.bindTooltip(text(`${rank}. ${scene}`)).on("click", () => this.onChoose(tile)).addTo(this.layers));
    }
    if (fit && this.dots.size) this.map.fitBounds(this.layers.getBounds().pad(0.15), { animate: false, maxZoom: 14 });
  }

  choose(tile) {
    for (const [own, dot] of this.dots) dot.setStyle(own === tile ? { color: "white", weight: 3 } : { color: "#14171c", weight: 1 });
    this.dots.get(tile)?.bringToFront();
  }

  get bbox() {
    const view = this.map.getBounds();
    const wrap = (lon) => L.Util.wrapNum(lon, [-180, 180], true);
    const [west, east] = view.getEast() - view.getWest() >= 360 ? [-180, 180] : [wrap(view.getWest()), wrap(view.getEast())];
    return [west, view.getSouth(), east, view.getNorth()];
  }

  #graticule() {
    const view = this.map.getBounds();
    const [west, south, east, north] = [view.getWest(), view.getSouth(), view.getEast(), view.getNorth()];
    const step = STEPS.find((size) => (east - west) / size >= 3) ?? STEPS.at(-1);
    const line = (from, to, value, signs, iconAnchor) => {
      L.polyline([from, to], { color: "#2a303a", weight: 1, interactive: false }).addTo(this.grid).bringToBack();
      const html = text(`${+Math.abs(value).toFixed(3)}°${signs[+(value < 0)]}`);
      L.marker(from, { icon: L.divIcon({ html, className: "degrees", iconAnchor }), interactive: false, keyboard: false }).addTo(this.grid);
    };
    this.grid.clearLayers();
    for (let lon = Math.ceil(west / step) * step; lon < east; lon += step) {
      line([south, lon], [north, lon], L.Util.wrapNum(lon, [-180, 180], true), "EW", [-3, 16]);
    }
    for (let lat = Math.ceil(south / step) * step; lat < north; lat += step) line([lat, east], [lat, west], lat, "NS", [48, 14]);
  }
}
