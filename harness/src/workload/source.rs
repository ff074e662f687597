//! A kernel's source for each API.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use super::headers::{Inliner, include_folders};
use crate::device::{Api, Language, Source};
use crate::keys::{Files, Inlined, Mistake, Mistakes};
use crate::language::{Dialect, PORTABLE, spirv};
use crate::tensor::sha256;

/// The keys that name sources. [`super::program_keys`] declares them all, and an operation may offer fewer.
#[derive(Clone, Copy, Default)]
pub struct SourceKeys<'a> {
    /// OpenCL C, or SPIR-V if the name ends in `.spv`.
    pub opencl: Option<&'a str>,
    pub opencl_source: Option<&'a str>,
    /// CUDA C++, or PTX if the name ends in `.ptx`.
    pub cuda: Option<&'a str>,
    pub cuda_source: Option<&'a str>,
    /// For Vulkan, which takes one of these five.
    pub spirv: Option<&'a str>,
    pub glsl: Option<&'a str>,
    pub glsl_source: Option<&'a str>,
    pub vulkan: Option<&'a str>,
    pub vulkan_source: Option<&'a str>,
    /// One source for OpenCL and CUDA, written with the macros of `kernels/portable.h`.
    pub portable: Option<&'a str>,
    pub portable_source: Option<&'a str>,
    /// Build options, for the folders that they name with `-I`.
    pub opencl_options: &'a [String],
    pub cuda_options: &'a [String],
}

#[derive(Clone, Debug, Default)]
pub struct Sources {
    /// With no options yet.
    own: Vec<Source>,
    /// For OpenCL and CUDA, where they have no source of their own.
    portable: Option<Arc<str>>,
    /// What a device must claim to load the SPIR-V module, if there is one.
    spirv_capability: Option<String>,
}

/// The folders of `-I`, and whether the compiler has headers of its own, for each API that builds a text.
type Searches = Vec<(Vec<String>, bool)>;

/// What the variants of a case share, by a source's text and the name of its file.
type Kept = Mutex<HashMap<(Arc<str>, String, Searches), Option<Inlined>>>;

impl Sources {
    /// `table` is where the keys stand in the case, such as `kernel`.
    pub fn read(keys: SourceKeys, table: &str, files: &Files) -> Result<Self, Mistakes> {
        let mut mistakes = Mistakes::default();
        let mut sources = Self::default();
        let ends_with = |name: Option<&str>, end| name.is_some_and(|name| name.to_ascii_lowercase().ends_with(end));
        let opencl = if ends_with(keys.opencl, ".spv") { Language::Spirv } else { Language::OpenclC };
        let cuda = if ends_with(keys.cuda, ".ptx") { Language::Ptx } else { Language::CudaCpp };
        let mut without_own = Searches::new();
        for (key, language, file, inline, options) in [
            ("opencl", opencl, keys.opencl, keys.opencl_source, keys.opencl_options),
            ("cuda", cuda, keys.cuda, keys.cuda_source, keys.cuda_options),
        ] {
            let search = (include_folders(options), language == Language::CudaCpp);
            let source = match (language, file, inline) {
                (_, None, None) => {
                    without_own.push(search);
                    continue;
                }
                (Language::Spirv, Some(name), None) => {
                    let key = format!("{table}.{key}");
                    module(language, &key, name, files, |bytes| {
                        spirv::capability(bytes).map(|it| sources.spirv_capability = Some(it))
                    })
                }
                _ => {
                    let searches = if language == Language::Ptx { Vec::new() } else { vec![search] };
                    text(table, key, file, inline, searches, files).map(|text| Source::new(language, text, Vec::new()))
                }
            };
            sources.own.extend(mistakes.note(source));
        }
        sources.own.extend(mistakes.note(shader(keys, table, files)).flatten());
        if keys.portable.or(keys.portable_source).is_some() {
            sources.portable =
                mistakes.note(text(table, "portable", keys.portable, keys.portable_source, without_own, files));
        }
        mistakes.finish()?;
        if sources.own.is_empty() && sources.portable.is_none() {
            return Err(Mistake::new(table, "there is no kernel source")
                .help("add `opencl`, `cuda` or `portable` with a file's name")
                .into());
        }
        Ok(sources)
    }

    /// For an operation that takes no module.
    pub fn only_text(self, table: &str, operation: &str) -> Result<Self, Mistake> {
        let why = || Mistake::new(format!("{table}.opencl"), format!("`{operation}` takes OpenCL C, and not SPIR-V"));
        if self.spirv_capability.is_some() { Err(why()) } else { Ok(self) }
    }

    pub fn portable(text: impl Into<Arc<str>>) -> Self {
        Self { portable: Some(text.into()), ..Self::default() }
    }

    /// See [`Self::serve_everywhere`].
    pub fn everywhere(text: &str) -> Self {
        let mut sources = Self::portable(text);
        sources.serve_everywhere();
        sources
    }

    pub fn portable_text(&self) -> Option<&str> {
        self.portable.as_deref()
    }

    /// For a portable source that also keeps to the subsets of OpenCL C, and asks no more than their rules promise.
    pub fn serve_everywhere(&mut self) {
        let in_subset = |subset: &Dialect| Some(Source::new(subset.language, self.portable.clone()?, Vec::new()));
        self.own.extend(Dialect::subsets().filter_map(in_subset));
    }

    fn own(&self, api: &Api) -> Option<&Source> {
        self.own.iter().find(|source| api.languages.contains(&source.language))
    }

    /// The language of the source that `api` would build. `None` if there is none for it.
    pub fn language(&self, api: &Api) -> Option<Language> {
        let portable = Dialect::of(api).filter(|dialect| self.portable.is_some() && !dialect.is_subset);
        self.own(api).map(|source| source.language).or(portable.map(|dialect| dialect.language))
    }

    /// What a device must claim to build the source for `api`, if there is one.
    pub fn capabilities(&self, api: &Api) -> Option<Vec<String>> {
        let language = self.language(api)?;
        let module = self.spirv_capability.clone().filter(|_| language == Language::Spirv);
        Some(module.into_iter().chain([language.capability().into()]).collect())
    }

    /// The source for an API that has one, or else the portable one.
    pub fn for_api(&self, api: &Api, options: Vec<String>) -> Source {
        match self.own(api) {
            Some(own) => Source { options, ..own.clone() },
            None => Source::new(
                api.language().expect("a test exists only on APIs that it has a source for"),
                format!("{PORTABLE}#line 1\n{}", self.portable.as_deref().unwrap_or_default()).into(),
                options,
            ),
        }
    }
}

/// The source for Vulkan, if there is one.
fn shader(keys: SourceKeys, table: &str, files: &Files) -> Result<Option<Source>, Mistake> {
    let written = |language, key, file, inline, searches| {
        text(table, key, file, inline, searches, files).map(|text| Source::new(language, text, Vec::new()))
    };
    let source = match (keys.spirv, keys.glsl.or(keys.glsl_source), keys.vulkan.or(keys.vulkan_source)) {
        (None, None, None) => return Ok(None),
        (Some(name), None, None) => module(Language::VulkanSpirv, &format!("{table}.spirv"), name, files, |bytes| {
            spirv::shader_words(bytes).map(drop)
        }),
        (None, Some(_), None) => written(Language::Glsl, "glsl", keys.glsl, keys.glsl_source, Searches::new()),
        (None, None, Some(_)) => {
            written(Language::VulkanC, "vulkan", keys.vulkan, keys.vulkan_source, vec![Default::default()])
        }
        _ => {
            Err(Mistake::new(table, "there is more than one source for Vulkan")
                .help("keep `spirv`, `glsl` or `vulkan`"))
        }
    };
    source.map(Some)
}

/// The SPIR-V file that `key` names, if `check` accepts it.
fn module(
    language: Language,
    key: &str,
    name: &str,
    files: &Files,
    check: impl FnOnce(&[u8]) -> Result<(), &'static str>,
) -> Result<Source, Mistake> {
    let wrong = |why: String| Mistake::new(key, format!("{name}: {why}"));
    let binary = files.find(key, name)?.place.read().map_err(|error| wrong(error.to_string()))?;
    check(&binary).map_err(|why| wrong(why.into()))?;
    Ok(Source { binary: binary.into(), ..Source::new(language, "".into(), Vec::new()) })
}

/// The text of `key`, with its headers in it.
fn text(
    table: &str,
    key: &str,
    file: Option<&str>,
    inline: Option<&str>,
    searches: Searches,
    files: &Files,
) -> Result<Arc<str>, Mistake> {
    let at = format!("{table}.{key}{}", if file.is_some() { "" } else { "_source" });
    let written = match (file, inline) {
        (Some(_), Some(_)) => return Err(Mistake::new(at, format!("give `{key}` or `{key}_source`, not both"))),
        (Some(name), None) => files.source(&at, name)?,
        (None, inline) => inline.unwrap_or_default().into(),
    };
    if !written.contains("include") {
        return Ok(written);
    }
    let kept = files.shared::<Kept>();
    let mut kept = kept.lock().unwrap();
    let question = (written.clone(), file.unwrap_or_default().into(), searches);
    if !kept.contains_key(&question) {
        let answer = with_headers(&written, file, &question.2, files).map_err(|why| Mistake::new(at, why))?;
        kept.insert(question.clone(), answer);
    }
    let Some(inlined) = kept[&question].clone() else { return Ok(written) };
    files.note_inlined(inlined.clone());
    Ok(inlined.whole)
}

/// `None` if it includes no header that can be found.
fn with_headers(
    written: &Arc<str>,
    name: Option<&str>,
    searches: &Searches,
    files: &Files,
) -> Result<Option<Inlined>, String> {
    let named = name.map(|name| files.locate(name)).transpose()?.flatten();
    let place = named.or_else(|| Some(files.holding(written)?.place.clone())).unwrap_or_else(|| files.case.clone());
    let mut texts = Vec::new();
    let mut digests = String::new();
    let mut has_c_library = false;
    for (folders, has_toolkit) in searches {
        let mut inliner = Inliner::new(files, folders, *has_toolkit);
        inliner.add_source(written, &if place == *files.case { "source".into() } else { place.name() }, &place)?;
        digests.extend(inliner.headers.values().map(|text| sha256(text.as_bytes())));
        has_c_library |= inliner.has_c_library;
        texts.push(inliner.whole);
    }
    let whole = match &texts[..] {
        _ if digests.is_empty() && !has_c_library => return Ok(None),
        [opencl, cuda] if opencl != cuda => format!("#ifdef __OPENCL_VERSION__\n{opencl}#else\n{cuda}#endif\n"),
        _ => texts.swap_remove(0),
    };
    let headers = (!digests.is_empty()).then(|| sha256(digests.as_bytes()));
    Ok(Some(Inlined { written: written.clone(), whole: whole.into(), headers }))
}
