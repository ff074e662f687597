//! A folder to work in, and the program to run there.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use libtest_mimic::{Completion, Trial};
use proofmark::results::{Run, Status, Test};

/// What a test needs beyond Rust.
#[derive(Clone, Copy)]
pub enum Needs {
    Nothing,
    /// These of the drivers in `PROOFMARK_TEST_DRIVERS`, which ci/install-drivers.sh installs:
    /// `pocl-3.1`, `pocl-7.1`, `rusticl`, `oclgrind`. The test sees no other.
    Drivers(&'static [&'static str]),
    /// The path that this variable holds.
    Variable(&'static str),
    /// Both of the above.
    Both(&'static [&'static str], &'static str),
}

pub const POCL: Needs = Needs::Drivers(&["pocl-3.1"]);

/// `tests![needs => first, second; other_needs => third]`, for functions that take a `&mut Sandbox`.
macro_rules! tests {
    ($($needs:expr => $($test:ident),+);+ $(;)?) => {
        vec![$($($crate::support::trial(module_path!(), stringify!($test), $needs, $test)),+),+]
    };
}
pub(crate) use tests;

pub fn trial(module: &str, name: &str, needs: Needs, test: fn(&mut Sandbox)) -> Trial {
    let (drivers, variable) = match needs {
        Needs::Nothing => (&[][..], None),
        Needs::Drivers(drivers) => (drivers, None),
        Needs::Variable(variable) => (&[][..], Some(variable)),
        Needs::Both(drivers, variable) => (drivers, Some(variable)),
    };
    let variables = variable.into_iter().chain(drivers.first().map(|_| "PROOFMARK_TEST_DRIVERS"));
    let unset = variables.into_iter().find(|variable| std::env::var_os(variable).is_none());
    // No script can install other people's data.
    let required = std::env::var_os("PROOFMARK_REQUIRE").is_some() && unset != Some("PROOFMARK_TEST_SHARED");
    let run = move || match unset {
        Some(variable) if required => Err(format!("{variable} is not set").into()),
        Some(variable) => Ok(Completion::ignored_with(format!("{variable} is not set; see .ci/run"))),
        None => {
            let mut sandbox = Sandbox { folder: tempfile::tempdir()?, environment: Vec::new() };
            sandbox.use_drivers(drivers);
            test(&mut sandbox);
            Ok(Completion::Completed)
        }
    };
    // nextest would count a skip at run time as a pass.
    let ignored = unset.is_some() && !required && std::env::args().any(|argument| argument == "--list");
    Trial::ignorable_test(format!("{}::{name}", module.trim_start_matches("program::")), run).with_ignored_flag(ignored)
}

/// A path in the project.
pub fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A file that `cargo test` builds from an `[[example]]`, such as `libascend_stand_in.so`.
pub fn example(file: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_BIN_EXE_proofmark")).with_file_name("examples").join(file);
    assert!(path.exists(), "{} is missing; run `cargo build --examples`", path.display());
    path
}

/// An empty working folder, with no OpenCL or Vulkan driver in sight but those that the test needs.
pub struct Sandbox {
    folder: tempfile::TempDir,
    /// `None` removes a variable.
    environment: Vec<(OsString, Option<OsString>)>,
}

impl Sandbox {
    pub fn path(&self, path: &str) -> PathBuf {
        self.folder.path().join(path)
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), content).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    pub fn set(&mut self, variable: &str, value: impl AsRef<OsStr>) {
        self.environment.push((variable.into(), Some(value.as_ref().into())));
    }

    pub fn unset(&mut self, variable: &str) {
        self.environment.push((variable.into(), None));
    }

    /// Replaces the OpenCL drivers in sight, as an update would.
    pub fn use_drivers(&self, drivers: &[&str]) {
        let _ = fs::remove_dir_all(self.path(".icd"));
        fs::create_dir(self.path(".icd")).unwrap();
        for file in drivers.iter().map(|driver| format!("{driver}.icd")) {
            let installed = PathBuf::from(std::env::var_os("PROOFMARK_TEST_DRIVERS").unwrap()).join("icd");
            fs::copy(installed.join(&file), self.path(".icd").join(&file)).unwrap();
        }
    }

    /// A program with the sandbox's folder and environment.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        let steers = |name: &OsString| {
            ["PROOFMARK_", "NEXTEST", "OCL_ICD_", "VK_", "VSIMULATOR_"]
                .iter()
                .any(|prefix| name.to_string_lossy().starts_with(prefix))
        };
        for (name, _) in std::env::vars_os().filter(|(name, _)| steers(name)) {
            command.env_remove(name);
        }
        command.current_dir(self.path("")).env("OCL_ICD_VENDORS", self.path(".icd")).env("RUSTICL_ENABLE", "llvmpipe");
        command.env("CUDA_VISIBLE_DEVICES", "").env("VK_DRIVER_FILES", self.path(".no-vulkan"));
        command.env("PROOFMARK_STORE", self.path(".store"));
        for (name, value) in &self.environment {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command
    }

    pub fn proofmark(&self, arguments: &[&str]) -> Outcome {
        Outcome::of(self.command(env!("CARGO_BIN_EXE_proofmark")).args(arguments))
    }

    /// The program as a user whom permissions bind, which root is not.
    pub fn proofmark_unprivileged(&self, arguments: &[&str]) -> Outcome {
        const NOBODY: u32 = 65534;
        if !rustix::process::geteuid().is_root() {
            return self.proofmark(arguments);
        }
        fs::set_permissions(self.path(""), fs::Permissions::from_mode(0o777)).unwrap();
        // That user may not be able to reach the program by its path.
        let program = fs::File::open(env!("CARGO_BIN_EXE_proofmark")).unwrap();
        Outcome::of(self.command("/proc/self/fd/0").stdin(program).uid(NOBODY).gid(NOBODY).args(arguments))
    }

    /// `proofmark run` into a fresh folder, and its results.
    pub fn run(&self, arguments: &[&str]) -> Ran {
        let out = (1..).map(|number| format!(".run{number}")).find(|out| !self.path(out).exists()).unwrap();
        let outcome = self.proofmark(&[&["run", "--out", &out], arguments].concat());
        let results = Run::load(&self.path(&out)).unwrap_or_else(|error| panic!("{error:#}\n{}", outcome.text));
        Ran { outcome, results, folder: self.path(&out) }
    }

    /// Writes one case and runs it on `device`.
    pub fn run_case(&self, case: &str, device: &str) -> Ran {
        self.write("cases/case.toml", case);
        self.run(&["--suite", "cases/case.toml", "--device", device, "--no-rerun"])
    }
}

pub struct Outcome {
    pub code: Option<i32>,
    /// Standard output, then standard error.
    pub text: String,
}

impl Outcome {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        Self {
            code: output.status.code(),
            text: String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into(),
        }
    }

    #[track_caller]
    pub fn expect(&self, code: i32, words: &str) -> &Self {
        assert!(
            self.code == Some(code) && self.text.contains(words),
            "expected exit {code} and {words:?}, got {:?} and:\n{}",
            self.code,
            self.text
        );
        self
    }

    /// For `selftest`: this many cases were tried, with none of their tests left out.
    #[track_caller]
    pub fn expect_all_noticed(&self, cases: usize) {
        self.expect(0, &format!("ok: {cases} of {cases} cases noticed every corruption"))
            .expect(0, "; 0 skip or fail here");
    }
}

pub struct Ran {
    pub outcome: Outcome,
    pub results: Run,
    pub folder: PathBuf,
}

impl Ran {
    /// The one test with `part` in its name, which must have this status and these words in its message.
    #[track_caller]
    pub fn expect(&self, part: &str, status: Status, words: &str) -> &Test {
        let found: Vec<_> = self.results.tests.iter().filter(|test| test.name.contains(part)).collect();
        let [test] = found[..] else { panic!("{} tests match {part:?}:\n{}", found.len(), self.outcome.text) };
        assert!(
            test.status == status && test.message.as_deref().unwrap_or_default().contains(words),
            "expected {status} and {words:?}, got {test:#?}"
        );
        test
    }

    pub fn count(&self, status: Status) -> usize {
        self.results.tests.iter().filter(|test| test.status == status).count()
    }
}

/// Pins `text` in harness/tests/program/snapshots.
#[track_caller]
pub fn snapshot(name: &str, text: &str) {
    insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, { insta::assert_snapshot!(name, text) });
}
