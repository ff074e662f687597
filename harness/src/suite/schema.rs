//! A JSON Schema for case files, from which editors complete keys.

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::{Map, Value, json};

use super::Header;
use crate::op::KINDS;

/// It is looser than `check`: any value may be an expression, and any key may come from `extends`.
pub fn case_schema() -> Value {
    let mut generator = SchemaSettings::draft07().into_generator();
    let properties = |schema: Schema| schema.get("properties").and_then(Value::as_object).cloned().unwrap_or_default();
    let mut common = properties(Header::json_schema(&mut generator));
    for (key, kind, description) in [
        ("extends", "string", "A case whose keys fill in those that this one lacks."),
        ("matrix", "object", "Named lists of values. Each combination is a variant."),
    ] {
        common.insert(key.into(), json!({ "description": description, "type": kind }));
    }

    let mut operations = Vec::new();
    for kind in &KINDS {
        let mut keys: Map<_, _> = common.clone().into_iter().chain(properties((kind.schema)(&mut generator))).collect();
        keys.values_mut().for_each(loosen);
        keys["op"] = json!({ "description": "The operation to run.", "const": kind.name });
        operations
            .push(json!({ "title": kind.name, "type": "object", "properties": keys, "additionalProperties": false }));
    }
    let mut definitions = generator.take_definitions(true);
    definitions.values_mut().for_each(loosen);
    json!({ "$schema": "http://json-schema.org/draft-07/schema#", "title": "proofmark case", "anyOf": operations, "definitions": definitions })
}

fn loosen(schema: &mut Value) {
    let Some(keywords) = schema.as_object_mut() else { return };
    keywords.remove("required");
    keywords.remove("format");
    for (keyword, value) in keywords.iter_mut() {
        match (keyword.as_str(), value) {
            ("properties", Value::Object(schemas)) => schemas.values_mut().for_each(loosen),
            ("items" | "anyOf" | "oneOf" | "allOf", Value::Array(schemas)) => schemas.iter_mut().for_each(loosen),
            ("items" | "additionalProperties", schema) => loosen(schema),
            _ => {}
        }
    }
    if keywords.contains_key("properties") {
        keywords.entry("additionalProperties").or_insert(false.into());
    }
    if let Some(choices) = keywords.remove("oneOf") {
        keywords.insert("anyOf".into(), choices);
    }
    if let Some(kinds) = keywords.get_mut("type") {
        let mut listed = kinds.as_array().cloned().unwrap_or_else(|| vec![kinds.clone()]);
        listed.retain(|kind| kind != "null" && kind != "string");
        listed.push("string".into());
        *kinds = listed.into();
    }
    if let Some((keyword, words)) = ["enum", "const"].into_iter().find_map(|keyword| keywords.remove_entry(keyword)) {
        keywords.insert("anyOf".into(), json!([{ keyword: words }, { "type": "string", "pattern": "\\$\\{" }]));
    }
}

impl JsonSchema for crate::tensor::Scalar {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Scalar".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": ["number", "string"] })
    }
}
