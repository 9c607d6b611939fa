import { call, credentials, root } from "./api.js";
import * as maplibre from "./lib/maplibre-gl.mjs";
import { change, view } from "./view.js";

/** @type {{basemap: string}} */
const { basemap } = await (await call("map/settings.json")).json();
const [zoom = 1, lat = 20, lon = 0] = view.get("map")?.split("/").map(Number).filter(Number.isFinite) ?? [];

export const map = new maplibre.Map({
  container: "map",
  center: [lon, Math.max(-85, Math.min(85, lat))],
  zoom,
  dragRotate: false,
  touchPitch: false,
  attributionControl: false,
  transformRequest: (url) => ({ url, headers: url.startsWith(root) ? credentials() : {} }),
  style: {
    version: 8,
    sources: {
      ground: basemap ? { type: "raster", tiles: [basemap], tileSize: 256 } : { type: "geojson", data: new URL("lib/borders.json", import.meta.url).href },
    },
    layers: [
      basemap
        ? { id: "ground", type: "raster", source: "ground", paint: { "raster-opacity": 0.45, "raster-saturation": -0.8 } }
        : { id: "ground", type: "line", source: "ground", maxzoom: 8, paint: { "line-color": "#39405a", "line-width": 0.8 } },
    ],
  },
});
map.touchZoomRotate.disableRotation();
map.keyboard.disableRotation();
map.addControl(new maplibre.NavigationControl({ showCompass: false }));
map.addControl(new maplibre.ScaleControl({}), "bottom-right");
map.on("moveend", () => {
  const center = map.getCenter();
  change({ map: `${map.getZoom().toFixed(2)}/${center.lat.toFixed(5)}/${center.lng.toFixed(5)}` });
});
await map.once("load");

/** @param {GeoJSON.Feature[]} features */
export const collection = (features = []) => /** @type {GeoJSON.FeatureCollection} */ ({ type: "FeatureCollection", features });

/**
 * @param {GeoJSON.Geometry} geometry
 * @returns {GeoJSON.Feature}
 */
export const feature = (geometry) => ({ type: "Feature", geometry, properties: {} });

/**
 * Adds layers over the others, and returns what sets their features.
 * @param {string} name
 * @param {...{type: "fill" | "line" | "circle", paint: object, filter?: unknown}} layers
 * @returns {(features?: GeoJSON.Feature[]) => void}
 */
export function overlay(name, ...layers) {
  map.addSource(name, { type: "geojson", data: collection() });
  for (const [i, layer] of layers.entries()) {
    map.addLayer(/** @type {maplibre.LayerSpecification} */ ({ id: `${name}-${i}`, source: name, ...layer }));
  }
  return (features) => /** @type {maplibre.GeoJSONSource} */ (map.getSource(name)).setData(collection(features));
}

/** Returns what is on the screen as a bbox. */
export const visibleBox = () => map.getBounds().toArray().join();
