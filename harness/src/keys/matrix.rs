//! `[matrix]`: named axes, whose combinations are a case's variants.

use std::collections::HashSet;
use std::path::Path;

use serde::Deserialize;

use super::expression::evaluate;
use super::tree::{Entry, Node, Value};
use super::{Files, Located};
use crate::keys;
use crate::text::suggest;

/// The name of the one variant of a case that has no matrix.
pub const DEFAULT_VARIANT: &str = "default";

pub const MAX_VARIANTS: usize = 1_000_000;

#[derive(Default)]
pub struct Matrix {
    axes: Vec<(String, Vec<Value>)>,
    exclusions: Vec<Node>,
}

/// One value for each axis.
pub type Point<'a> = Vec<(&'a str, &'a Value)>;

/// An axis that is not written out.
#[derive(Deserialize)]
struct Generated {
    from: Option<i64>,
    to: Option<i64>,
    step: Option<std::num::NonZeroUsize>,
    files: Option<String>,
}

impl Matrix {
    pub fn parse(node: &Node, files: &Files) -> Result<Self, Vec<Located>> {
        let Value::Table(entries) = &node.value else {
            let help = "write [matrix], then a line such as n = [1, 2]";
            return Err(Located::new(node.span.clone(), "the matrix is a table of lists").help(help).into());
        };
        let mut matrix = Self::default();
        let mut mistakes = Vec::new();
        for entry in entries {
            match (entry.key.as_str(), &entry.node.value) {
                ("exclude", Value::List(items)) => matrix.exclusions.clone_from(items),
                ("exclude", _) => matrix.exclusions = vec![entry.node.clone()],
                _ => match axis(entry, files) {
                    Ok(values) => matrix.axes.push((entry.key.clone(), values)),
                    Err(found) => mistakes.extend(found),
                },
            }
        }
        if mistakes.is_empty() {
            let excluded = matrix.exclusions.iter().flat_map(|exclusion| exclusion.value.entries());
            mistakes.extend(excluded.filter_map(|entry| matrix.check_exclusion(entry)));
        }
        if matrix.size().is_none_or(|size| size > MAX_VARIANTS) {
            let message = format!("the matrix has more than {MAX_VARIANTS} combinations");
            mistakes.push(Located::new(node.span.clone(), message).help("split the case, or drop an axis"));
        }
        if mistakes.is_empty() { Ok(matrix) } else { Err(mistakes) }
    }

    fn size(&self) -> Option<usize> {
        self.axes.iter().try_fold(1usize, |size, (_, values)| size.checked_mul(values.len()))
    }

    /// Reports an unknown name or value, since a misspelt exclusion would silently exclude nothing.
    fn check_exclusion(&self, Entry { key, key_span, node }: &Entry) -> Option<Located> {
        let Some((_, values)) = self.axes.iter().find(|(name, _)| name == key) else {
            let help = suggest(key, self.axes.iter().map(|(name, _)| name.as_str()));
            return Some(Located::new(key_span.clone(), format!("`{key}` is not a name in [matrix]")).help(help));
        };
        let labels: Vec<_> = values.iter().map(Value::to_string).collect();
        let stray = excluded_labels(&node.value).into_iter().find(|label| !labels.contains(label))?;
        let help = suggest(&stray, labels.iter().map(String::as_str));
        let is_known = labels.contains(&node.value.to_string());
        (!is_known).then(|| Located::new(node.span.clone(), format!("`{key}` is never {stray}")).help(help))
    }

    /// Every combination that is not excluded. The last axis varies fastest.
    pub fn points(&self) -> Result<Vec<Point<'_>>, Located> {
        let mut points = Vec::new();
        for mut number in 0..self.size().unwrap_or(0) {
            let mut point = Point::new();
            for (name, values) in self.axes.iter().rev() {
                point.push((name, &values[number % values.len()]));
                number /= values.len();
            }
            point.reverse();
            if !self.excludes(&point)? {
                points.push(point);
            }
        }
        match self.exclusions.first() {
            Some(exclusion) if points.is_empty() => {
                Err(Located::new(exclusion.span.clone(), "every combination is excluded, so the case tests nothing"))
            }
            _ => Ok(points),
        }
    }

    fn excludes(&self, point: &Point) -> Result<bool, Located> {
        for Node { span, value } in &self.exclusions {
            let mistake = |message: String| Located::new(span.clone(), message);
            let holds = match value {
                Value::Table(entries) => entries.iter().all(|entry| {
                    let axis = point.iter().find(|(name, _)| *name == entry.key);
                    let here = axis.map(|(_, value)| value.to_string()).unwrap_or_default();
                    here == entry.node.value.to_string() || excluded_labels(&entry.node.value).contains(&here)
                }),
                Value::Text(condition) => match evaluate(condition, point).map_err(mistake)? {
                    Value::Boolean(holds) => holds,
                    other => return Err(mistake(format!("an exclusion must be true or false, and this is {other}"))),
                },
                _ => {
                    let help = r#"write { n = 1, m = 2 } or "n > m""#;
                    return Err(mistake("an exclusion is a table or a condition".into()).help(help));
                }
            };
            if holds {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

fn excluded_labels(value: &Value) -> Vec<String> {
    match value {
        Value::List(items) => items.iter().map(|item| item.value.to_string()).collect(),
        other => vec![other.to_string()],
    }
}

fn axis(Entry { key, key_span, node }: &Entry, files: &Files) -> Result<Vec<Value>, Vec<Located>> {
    let mistake = |message: String, help: &str| vec![Located::new(node.span.clone(), message).help(help)];
    let is_word = key.chars().all(|c| c.is_alphanumeric() || c == '_');
    if !is_word || key.chars().next().is_none_or(|first| first.is_ascii_digit()) {
        let help = "name an axis with letters, digits and `_`";
        return Err(Located::new(key_span.clone(), format!("`{key}` cannot be used in an expression"))
            .help(help)
            .into());
    }
    let values: Vec<_> = match &node.value {
        Value::List(items) => items.iter().map(|item| item.value.clone()).collect(),
        Value::Table(_) => match keys::read(node, &[], &[])? {
            Generated { from: Some(from), to: Some(to), step, files: None } => (from..=to)
                .step_by(step.map_or(1, Into::into))
                .take(MAX_VARIANTS + 1)
                .map(|value| Value::Integer(value.into()))
                .collect(),
            Generated { from: None, to: None, step: None, files: Some(pattern) } => {
                files.matching(&pattern).iter().map(|path| file_value(path, node)).collect()
            }
            _ => {
                let help = r#"write { from = 1, to = 8 } or { files = "folder/*.json" }"#;
                return Err(mistake(format!("`{key}` is neither a range nor a set of files"), help));
            }
        },
        other => return Err(mistake(format!("expected a list, found {}", other.kind()), "put the values in [ ]")),
    };
    let mut seen = HashSet::new();
    match values.iter().map(label).find(|label| !seen.insert(label.clone())) {
        Some(twice) => {
            Err(mistake(format!("`{key}` has {twice} twice"), "each value names a test, so they must differ"))
        }
        None if values.is_empty() => {
            Err(mistake(format!("`{key}` has no values, so the case tests nothing"), "give it at least one"))
        }
        None => Ok(values),
    }
}

fn file_value(path: &str, axis: &Node) -> Value {
    let entry = |key: &str, text: &str| Entry {
        key: key.into(),
        key_span: axis.span.clone(),
        node: Node { span: axis.span.clone(), value: Value::Text(text.into()) },
    };
    let name = Path::new(path).file_stem().unwrap_or_default().to_string_lossy();
    Value::Table(vec![entry("name", &name), entry("path", path)])
}

/// A value as part of a test's name, which has no spaces and no `::`.
fn label(value: &Value) -> String {
    match value.to_string().replace(|c: char| c.is_whitespace() || c.is_control(), "").replace("::", "_") {
        empty if empty.is_empty() => "none".into(),
        label => label,
    }
}

pub fn variant_name(point: &Point) -> String {
    if point.is_empty() {
        return DEFAULT_VARIANT.into();
    }
    point.iter().map(|(name, value)| format!("{name}={}", label(value))).collect::<Vec<_>>().join(",")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::keys::Place;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn every_combination_appears_once_unless_excluded(a in 1..6i32, b in 2..6i32, limit in 3..12) {
            let text = format!("a = {{ from = 1, to = {a} }}\nb = {{ from = 1, to = {b} }}\nexclude = ['a + b > {limit}', {{ a = 1, b = [2] }}]");
            let case = Place::disk("case.toml");
            let matrix = Matrix::parse(&Node::parse(&text).unwrap(), &Files::new(&case, &case)).unwrap();
            let all = (1..=a).flat_map(|a| (1..=b).map(move |b| (a, b)));
            let wanted: Vec<_> = all.filter(|&(a, b)| a + b <= limit && (a, b) != (1, 2)).map(|(a, b)| format!("a={a},b={b}")).collect();
            prop_assert_eq!(matrix.points().unwrap().iter().map(variant_name).collect::<Vec<_>>(), wanted);
        }
    }
}
