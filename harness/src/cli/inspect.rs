//! `proofmark inspect`: what an NBG says of itself, and a first case for it.

use std::fmt::Write as _;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, ensure};

use super::Exit;
use crate::device::network::{Port, Quantisation};
use crate::keys::Place;
use crate::op::network::nbg::Nbg;
use crate::text::{say, shell_word};

#[derive(clap::Args)]
pub struct Args {
    /// A network binary graph (.nb, .nbg)
    file: PathBuf,
    /// Also write a starter case to this new file
    #[arg(long, value_name = "FILE")]
    case: Option<PathBuf>,
}

pub fn run(Args { file, case }: Args) -> anyhow::Result<Exit> {
    let (nbg, bytes) = Nbg::read(&Place::disk(&file)).map_err(anyhow::Error::msg)?;
    say(format!("network   {}\nchip      {}\nformat    {}\nbytes     {}", nbg.name, nbg.chip, nbg.format, bytes.len()));
    for (role, index, label, port) in labelled_ports(&nbg) {
        say(format!("{:9} {label}: {port}", format!("{role} {index}")));
    }
    if let Some(case) = case {
        write_case(&nbg, &file, &case)?;
        let case = shell_word(&case.to_string_lossy());
        say(format!("\nWrote {case}. On a chip and driver that you trust, record its digests:"));
        say(format!("  proofmark bless --suite {case} --device openvx"));
    }
    Ok(Exit::Good)
}

fn write_case(nbg: &Nbg, file: &Path, case: &Path) -> anyhow::Result<()> {
    ensure!(case.symlink_metadata().is_err(), "{} exists; name a new file", case.display());
    ensure!(case.extension().is_some_and(|ending| ending == "toml"), "the name of a case ends in .toml");
    let folder = Path::new(".").join(case.parent().unwrap_or(Path::new("")));
    std::fs::create_dir_all(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
    let path = relative(&file.canonicalize()?, &folder.canonicalize()?);
    let text = starter(nbg, path.to_str().context("a case cannot name a file whose path is not UTF-8")?);
    Ok(crate::disk::write_whole(case, |file| file.write_all(text.as_bytes()))?)
}

/// The way from `folder` to `file`. Both are canonical.
fn relative(file: &Path, folder: &Path) -> PathBuf {
    let shared = file.components().zip(folder.components()).take_while(|(a, b)| a == b).count();
    folder.components().skip(shared).map(|_| Component::ParentDir).chain(file.components().skip(shared)).collect()
}

/// The inputs, then the outputs, each with its role, its index and a label.
fn labelled_ports(nbg: &Nbg) -> impl Iterator<Item = (&str, usize, String, &Port)> {
    labelled("input", &nbg.signature.inputs).chain(labelled("output", &nbg.signature.outputs))
}

/// The labels are the tensors' own names if those all differ and are valid as keys, and else numbers.
fn labelled<'a>(role: &'a str, ports: &'a [Port]) -> impl Iterator<Item = (&'a str, usize, String, &'a Port)> {
    let is_fit = |Port { name, .. }: &Port| {
        let plain = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
        plain && ports.iter().filter(|other| other.name == *name).count() == 1
    };
    let named = ports.iter().all(is_fit);
    let label = move |index, port: &Port| if named { port.name.clone() } else { format!("{role}{index}") };
    ports.iter().enumerate().map(move |(index, port)| (role, index, label(index, port), port))
}

fn starter(nbg: &Nbg, path: &str) -> String {
    let quoted = |text: &str| toml::Value::from(text.replace("${", "$${")).to_string();
    let about = quoted(&format!("The network {} gives the outputs that were blessed.", nbg.name));
    let mut text =
        format!("about = {about}\nop = \"network\"\n\n[network]\nnbg = [{}] # chip {}\n", quoted(path), nbg.chip);
    for (role, index, label, port) in labelled_ports(nbg) {
        let _ = writeln!(text, "\n[{role}s.{label}]\ntype = \"{}\"\nshape = {:?}", port.element, port.shape);
        text += &match port.quantisation {
            Quantisation::None => String::new(),
            Quantisation::Affine { scale, zero_point } => {
                format!("quantisation = {{ scale = {scale:?}, zero_point = {zero_point} }}\n")
            }
            Quantisation::FixedPoint { fraction_bits } => {
                format!("quantisation = {{ fraction_bits = {fraction_bits} }}\n")
            }
        };
        text += &match role {
            "input" => format!("random = {{ seed = {} }} # or file = \"{label}.npy\"\n", index + 1),
            _ => format!("golden = true # or file = \"{label}.npy\", with steps, top_k or cosine\n"),
        };
    }
    text
}
