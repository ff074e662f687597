//! One variant of a case as a suite of its own.

use std::path::{Component, Path};

use anyhow::{Context, anyhow};

use super::put;
use crate::keys::{Entry, Files, Node, Point, Value, substitute};
use crate::suite::discover::CaseFormat;
use crate::suite::golden::{Golden, Goldens};
use crate::suite::{Case, Suite, Variant, case};

pub fn write(case: &Case, variant: &Variant, folder: &Path) -> anyhow::Result<()> {
    let extension = case.file.place.path().extension().unwrap_or_default().to_string_lossy();
    let path = folder.join("cases").join(format!("{}.{extension}", case.file.name));
    for file in &variant.files {
        let whole = file.text().and_then(|text| with_headers(text, variant));
        let bytes = whole.map_or_else(|| file.place.read().map(Vec::from), |whole| Ok(whole.into()))?;
        put(&path.with_file_name(local_name(&file.name)), &bytes)?;
    }
    let mut text = case.file.place.text()?;
    if case.file.format == CaseFormat::Toml {
        let mut root = case::read_tree(&text, &mut Files::new(&case.file.place, &case.file.root))
            .map_err(|_| anyhow!("cannot read {} again", case.file.place))?;
        narrow(&mut root, variant);
        text.clear();
        write_table(&root, "", &mut text);
    }
    put(&path, text.as_bytes())?;

    let copy = Suite::load(&[folder.into()], &Default::default(), &|name| name == case.file.name)?;
    let copy = copy.cases.first().context("the copy of the case was not found")?;
    let same = copy
        .variants
        .iter()
        .find(|other| other.name == variant.name)
        .context("the copy of the case lacks the variant")?;
    if let Some(golden) =
        case.goldens.variants.get(&variant.name).filter(|golden| golden.case == case.fingerprint(variant))
    {
        let mut goldens = Goldens::default();
        goldens.variants.insert(variant.name.clone(), Golden { case: copy.fingerprint(same).into(), ..golden.clone() });
        for values in case.golden_values(variant).map_err(anyhow::Error::msg)? {
            copy.file.golden_values().write(&values)?;
        }
        goldens.save(copy.file.golden().path())?;
    }
    Ok(())
}

/// The source with its headers in it, so that no folder of the sender's is needed.
fn with_headers<'a>(source: &str, variant: &'a Variant) -> Option<&'a str> {
    variant.inlined.iter().find(|inlined| *inlined.written == *source).map(|inlined| &*inlined.whole)
}

/// Where a file goes below the case's folder. Files that lay side by side still do.
fn local_name(name: &str) -> String {
    let name = name.trim_start_matches("bundled:").replace('\\', "/");
    let part = |part: Component| match part {
        Component::Normal(part) => Some(part.to_string_lossy().into_owned()),
        Component::ParentDir => Some("_up".into()),
        _ => None,
    };
    Path::new(&name).components().filter_map(part).collect::<Vec<_>>().join("/")
}

/// Leaves each axis its one value, and points file names at the copies.
fn narrow(root: &mut Node, variant: &Variant) {
    let node = |value| Node { span: 0..0, value };
    let entry = |key: &str, value| Entry { key: key.into(), key_span: 0..0, node: node(value) };
    let point: Point = variant.point.iter().map(|(name, value)| (name.as_str(), value)).collect();
    root.remove("matrix");
    redirect(root, variant, &point);
    if let (Value::Table(entries), false) = (&mut root.value, point.is_empty()) {
        let axes = point.iter().map(|(name, value)| entry(name, Value::List(vec![node((*value).clone())])));
        entries.insert(0, entry("matrix", Value::Table(axes.collect())));
    }
}

fn redirect(node: &mut Node, variant: &Variant, point: &Point) {
    match &mut node.value {
        Value::List(items) => items.iter_mut().for_each(|item| redirect(item, variant, point)),
        Value::Table(entries) => entries.iter_mut().for_each(|entry| redirect(&mut entry.node, variant, point)),
        Value::Text(text) => match substitute(text, point) {
            Ok(Value::Text(name)) if variant.files.iter().any(|file| file.name == name) => {
                *text = local_name(&name).replace("${", "$${")
            }
            Ok(Value::Text(source)) => {
                if let Some(whole) = with_headers(&source, variant) {
                    *text = whole.replace("${", "$${");
                }
            }
            Ok(whole @ (Value::Table(_) | Value::List(_))) => {
                // A key that takes text reads a table as its name, so it is written out only if something in it moves.
                let before = inline(&whole);
                let mut copy = Node { span: node.span.clone(), value: whole };
                redirect(&mut copy, variant, &Point::new());
                if inline(&copy.value) != before {
                    *node = copy;
                }
            }
            _ => {}
        },
        _ => {}
    }
}

fn write_table(table: &Node, path: &str, text: &mut String) {
    let is_section = |entry: &&Entry| path.is_empty() && matches!(entry.node.value, Value::Table(_));
    let (sections, plain): (Vec<_>, Vec<_>) = table.value.entries().iter().partition(is_section);
    text.extend(plain.iter().map(|entry| format!("{}\n", assignment(entry))));
    for section in sections {
        *text += &format!("\n[{}]\n", key(&section.key));
        write_table(&section.node, &section.key, text);
    }
}

fn key(key: &str) -> String {
    let is_bare = !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    if is_bare { key.into() } else { serde_json::Value::from(key).to_string() }
}

fn assignment(entry: &Entry) -> String {
    format!("{} = {}", key(&entry.key), inline(&entry.node.value))
}

fn inline(value: &Value) -> String {
    match value {
        Value::Integer(_) | Value::Boolean(_) => value.to_string(),
        Value::Float(real) => toml::Value::Float(*real).to_string(),
        Value::Text(text) => toml::Value::from(text.as_str()).to_string(),
        Value::List(items) => {
            format!("[{}]", items.iter().map(|item| inline(&item.value)).collect::<Vec<_>>().join(", "))
        }
        Value::Table(entries) => format!("{{ {} }}", entries.iter().map(assignment).collect::<Vec<_>>().join(", ")),
    }
}
