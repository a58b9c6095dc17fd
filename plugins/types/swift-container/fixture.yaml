cases:
  - properties: {X-Container-Read: ".r:*", X-Container-Meta: {tier: gold}, X-Account-Meta: {team: web}}
    updates:
      - {name: plugin-test}
      - {X-Container-Meta: {tier: silver}}
untested:
  object-store DELETE /{marked|ref|own:container}/**: no type puts an object in another's container
