heat_template_version: 2021-04-16
description: One table.

parameters:
  name: {type: string, default: orders}

resources:
  subject:
    type: Example::DynamoDB::Table
    properties:
      TableName: {get_param: name}
      Key: id
      ProvisionedThroughput: {ReadCapacityUnits: 1, WriteCapacityUnits: 1}
