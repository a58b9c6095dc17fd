# cresset plugin test --real-service dynamodb
cases:
  - properties:
      TableName: orders
      Key: id
      ProvisionedThroughput: {ReadCapacityUnits: 1, WriteCapacityUnits: 1}
    updates:
      - ProvisionedThroughput: {ReadCapacityUnits: 5, WriteCapacityUnits: 1}
      - {Key: number}
