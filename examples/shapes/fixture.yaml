mocks:
  shapes:
    fields:
      gate: {status: UP}
      nested: {status: UP}
cases:
  - type: Shape::TextMarker
    properties: &first {name: one, note: mine, tags: [a], labels: {x: "1"}}
    updates: &changes
      - {size: 2, note: null, tags: [b, c], labels: {y: "2"}}
      - {colour: blue}
  - {type: Shape::ShortMarker, properties: *first, updates: *changes}
  - {type: Shape::TagMarker, properties: *first, updates: *changes}
  - {type: Shape::EntryMarker, properties: *first, updates: *changes}
  - {type: Shape::MadeByPut, properties: *first, updates: *changes}
  - {type: Shape::UrlId, properties: *first, updates: *changes}
  - {type: Shape::NaturalKey, properties: *first, updates: *changes}
  - {type: Shape::Gate, properties: *first, updates: *changes}
  - type: Shape::Nested
    resources: &gate {gate: {type: Shape::Gate, properties: {name: front}}}
    properties: &inside {parent: {get_resource: gate}, name: one, note: mine, tags: [a]}
    updates: *changes
  - {type: Shape::CompositeId, resources: *gate, properties: *inside, updates: *changes}
