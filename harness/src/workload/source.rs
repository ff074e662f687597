//! A kernel's source for each API.

use std::sync::Arc;

use crate::device::{Api, Language, Source};
use crate::keys::{Files, Mistake, Mistakes};

const PORTABLE: &str = include_str!("../../../kernels/portable.h");

/// The keys that name sources. Each operation declares those that it offers.
#[derive(Clone, Copy, Default)]
pub struct SourceKeys<'a> {
    pub opencl: Option<&'a str>,
    pub opencl_source: Option<&'a str>,
    /// CUDA C++, or PTX if the name ends in `.ptx`.
    pub cuda: Option<&'a str>,
    pub cuda_source: Option<&'a str>,
    /// One source for both APIs, written with the macros of `kernels/portable.h`.
    pub portable: Option<&'a str>,
    pub portable_source: Option<&'a str>,
}

#[derive(Clone, Debug, Default)]
pub struct Sources {
    own: Vec<(Language, Arc<str>)>,
    /// For the APIs that have no source of their own.
    portable: Option<Arc<str>>,
}

impl Sources {
    /// `table` is where the keys stand in the case, such as `kernel`.
    pub fn read(keys: SourceKeys, table: &str, files: &Files) -> Result<Self, Mistakes> {
        let mut mistakes = Mistakes::default();
        let mut text = |key: &str, file: Option<&str>, inline: Option<&str>| match (file, inline) {
            (Some(_), Some(_)) => mistakes
                .note(Err(Mistake::new(format!("{table}.{key}"), format!("give `{key}` or `{key}_source`, not both")))),
            (Some(name), None) => mistakes.note(files.text(&format!("{table}.{key}"), name)),
            (None, inline) => inline.map(Arc::from),
        };
        let is_ptx = keys.cuda.is_some_and(|name| name.to_ascii_lowercase().ends_with(".ptx"));
        let own = [
            (Language::OpenclC, text("opencl", keys.opencl, keys.opencl_source)),
            (if is_ptx { Language::Ptx } else { Language::CudaCpp }, text("cuda", keys.cuda, keys.cuda_source)),
        ];
        let sources = Self {
            own: own.into_iter().filter_map(|(language, text)| Some((language, text?))).collect(),
            portable: text("portable", keys.portable, keys.portable_source),
        };
        mistakes.finish()?;
        if sources.own.is_empty() && sources.portable.is_none() {
            return Err(Mistake::new(table, "there is no kernel source")
                .help("add `opencl`, `cuda` or `portable` with a file's name")
                .into());
        }
        Ok(sources)
    }

    pub fn portable(text: impl Into<Arc<str>>) -> Self {
        Self { portable: Some(text.into()), ..Self::default() }
    }

    fn own(&self, api: &Api) -> Option<&(Language, Arc<str>)> {
        self.own.iter().find(|(language, _)| api.languages.contains(language))
    }

    /// The language of the source that `api` would build. `None` if there is none for it.
    pub fn language(&self, api: &Api) -> Option<Language> {
        self.own(api).map(|(language, _)| *language).or(self.portable.as_ref().and(api.language()))
    }

    /// The source for an API that has one.
    pub fn for_api(&self, api: &Api, options: Vec<String>) -> Source {
        let language = self.language(api).expect("a test exists only on APIs that it has a source for");
        let portable = || format!("{PORTABLE}#line 1\n{}", self.portable.as_deref().unwrap_or_default()).into();
        Source { language, text: self.own(api).map_or_else(portable, |(_, text)| text.clone()), options }
    }
}
