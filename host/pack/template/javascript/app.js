// {{type}}: a resource type for Cresset. manifest.yaml has its schema and its rights.

import { Kind, exported, outcome, physicalId } from "./cresset-sdk.js";

const WIDGET = new Kind({ name: "widget", service: "example", path: "/widgets" });

function ready() {
  const widget = WIDGET.wait(physicalId(), { ready: ["ACTIVE"], failed: ["ERROR"] });
  return outcome({ name: widget.name });
}

export const lifecycle = exported({
  create(typeName, properties) {
    // If the answer is lost, the host finds the widget by the marker.
    WIDGET.create((marker) => ({ ...JSON.parse(properties), comment: marker }));
    return ready();
  },
  delete() {
    WIDGET.deleteOwned();
  },
});

export const update = exported({
  update(typeName, old, wanted) {
    const { name, size } = JSON.parse(wanted);
    WIDGET.update(physicalId(), { name, size });
    return ready();
  },
});

export const observe = exported({
  observe() {
    const widget = WIDGET.get(physicalId());
    if (widget === null) return JSON.stringify(null);
    const problem = widget.status === "ERROR" ? "the widget is broken" : null;
    return JSON.stringify({ properties: { name: widget.name, size: widget.size }, problem });
  },
});
