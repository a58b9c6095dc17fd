//! Tables in DynamoDB, which takes every request as a POST to one path. The host signs them.

use cresset_sdk::prelude::*;

const fn action(name: &'static str) -> Wire {
    Wire::new(Method::Post, "/")
        .action(ActionPlace::Header("X-Amz-Target"), name)
        .content_type("application/x-amz-json-1.0")
        .gone(&["ResourceNotFoundException"])
}

const NAMED: &str = r#"{"TableName": "{0}"}"#;
const CREATE: Wire = action("DynamoDB_20120810.CreateTable").answer_at("/TableDescription");
const READ: Wire = action("DynamoDB_20120810.DescribeTable").body(NAMED).answer_at("/Table");
const UPDATE: Wire =
    action("DynamoDB_20120810.UpdateTable").body(NAMED).answer_at("/TableDescription");
const DELETE: Wire = action("DynamoDB_20120810.DeleteTable").body(NAMED);
const LIST: Wire = action("DynamoDB_20120810.ListTables")
    .answer_at("/TableNames")
    .page("/LastEvaluatedTableName", "ExclusiveStartTableName");

const TABLE: Kind = Kind::new("table", "dynamodb", "/tables")
    .id_field("TableName")
    .natural_key(&["TableName"])
    .status_field("/TableStatus")
    .ready(&["ACTIVE"])
    .sent_as(&[
        (Verb::Create, CREATE),
        (Verb::Read, READ),
        (Verb::Update, UPDATE),
        (Verb::Delete, DELETE),
        (Verb::List, LIST),
    ]);

/// A table whose items have a text as their key.
#[derive(Properties)]
#[property(rename_all = "PascalCase")]
struct Table {
    /// Its name. Default: one made from the stack's and the resource's.
    #[property(generated)]
    table_name: Option<String>,
    /// The name of the attribute that is the key.
    #[property(local)]
    key: String,
    /// What it is sized for.
    #[property(update_allowed)]
    provisioned_throughput: Throughput,
}

/// Requests each second.
#[derive(Properties)]
#[property(rename_all = "PascalCase")]
struct Throughput {
    /// Reads.
    read_capacity_units: u32,
    /// Writes.
    write_capacity_units: u32,
}

#[resource]
impl Rest for Table {
    const NAME: &str = "Example::DynamoDB::Table";
    const KIND: Kind = TABLE;
    const HOLDS_DATA: bool = true;

    fn creating(&self, fields: &mut Fields) -> Result<()> {
        fields.set("KeySchema", json!([{"AttributeName": self.key, "KeyType": "HASH"}]));
        fields.set(
            "AttributeDefinitions",
            json!([{"AttributeName": self.key, "AttributeType": "S"}]),
        );
        Ok(())
    }
}
