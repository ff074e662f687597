//! The HTML page, in a real browser.

use proofmark::results::{Reading, Status, Sweep, Unit, UnitKind, Units};

use super::made_up::{self, save, set_status};
use crate::support::{Needs, Outcome, Sandbox, tests};

const CHROMIUM: &str = "PROOFMARK_TEST_CHROMIUM";

pub fn tests() -> Vec<libtest_mimic::Trial> {
    tests![
        Needs::Variable(CHROMIUM) => the_filter_works_among_50_000_tests, a_soak_is_plotted_beside_its_units;
        Needs::Nothing => only_the_runs_own_pictures_are_embedded;
    ]
}

/// Works the page's controls from outside, and writes down what it then shows.
const VISITOR: &str = r##"<pre id="seen"></pre><iframe src="run/report.html" onload="visit(this.contentDocument)"></iframe>
<script>
function visit(page) {
  const all = (selector) => [...page.querySelectorAll(selector)];
  const note = (what, text) => seen.append(`${what}: ${text}\n`);
  const look = (step) => note(step, `${page.getElementById("shown").textContent}, ${all("#tests details").length} drawn`);
  const enter = (id, value, event) => Object.assign(page.getElementById(id), { value }).dispatchEvent(new Event(event));
  look("start");
  all("#kinds button")[0].click();
  look("failed");
  note("markup", all("#tests b").length);
  note("pictures", all("#tests img").length);
  note("bars", all("#tests rect").length);
  all("#kinds button")[0].click();
  enter("search", "CASE-4999", "input");
  look("by name");
  enter("search", "needle", "input");
  look("by message");
  enter("search", "", "input");
  enter("device", "cuda", "change");
  look("by device");
  enter("device", "All devices", "change");
  setTimeout(() => note("plots", all("#plots svg").length), 500);
}
</script>"##;

fn the_filter_works_among_50_000_tests(sandbox: &mut Sandbox) {
    sandbox.write("run/failures/out.actual.png", "picture");
    save(sandbox, "run", "a", |run| {
        run.tests = (0..50_000).map(|number| made_up::test(&format!("case-{number}"))).collect();
        run.tests[100..].iter_mut().for_each(|test| test.evidence = Default::default());
        run.tests[0].evidence.worst_error = Some(0.5);
        set_status(&mut run.tests[7], Status::Crash);
        run.tests[8].status = Status::Skip;
        run.tests[8].device = "cuda".into();
        let failed = &mut run.tests[40_000];
        failed.status = Status::Fail;
        failed.message = Some("</script><b>needle</b>".into());
        failed.evidence.files.push("failures/out.actual.png".into());
        let histogram = vec![("0.5".into(), 1 << 32), ("1".into(), 1)];
        failed.evidence.sweep = Some(Box::new(Sweep { histogram, ..Sweep::default() }));
    });
    sandbox.proofmark(&["report", "run"]).expect(1, "wrote run/report.html");
    visit(sandbox, VISITOR).expect(
        0,
        "start: 50,000 of 50,000 tests, 30 drawn\n\
         failed: 2 of 50,000 tests, 2 drawn\n\
         markup: 0\npictures: 1\nbars: 2\n\
         by name: 11 of 50,000 tests, 11 drawn\n\
         by message: 1 of 50,000 tests, 1 drawn\n\
         by device: 1 of 50,000 tests, 1 drawn\nplots: 2\n",
    );
}

const LOAD_VISITOR: &str = r##"<pre id="seen"></pre><iframe src="run/report.html" onload="visit(this.contentDocument)"></iframe>
<script>
function visit(page) {
  const all = (selector) => [...page.querySelectorAll(`#load ${selector}`)];
  seen.append(["svg", "polyline", "rect.good", "b"].map((selector) => `${all(selector).length} ${selector}`).join(", "));
  for (const mark of [...all("rect:not(.good)"), all("circle.warning")[0]]) seen.append(`\n${mark.textContent}`);
}
</script>"##;

fn a_soak_is_plotted_beside_its_units(sandbox: &mut Sandbox) {
    save(sandbox, "run", "a", |run| {
        let evidence = &mut run.tests[0].evidence;
        let verified = (1..4 * 132).map(|unit| (Unit(unit), 1 << 40)).collect();
        evidence.units = Some(Units::new(UnitKind::TensorCore, 132, &verified, [Unit(4 * 77 + 2)].into()).into());
        let reading = |second: u32| Reading {
            milliseconds: 1000 * u64::from(second),
            watts: Some((100 * second).min(700)),
            celsius: None,
            clocks: [("sm".into(), 1980), ("memory".into(), 2619)].into(),
            throttle: Some(Vec::from_iter((second > 8).then(|| "<b>cap".into()))),
        };
        evidence.readings = (1..20).map(reading).collect();
    });
    sandbox.proofmark(&["report", "run"]).expect(0, "wrote run/report.html");
    visit(sandbox, LOAD_VISITOR).expect(
        0,
        "3 svg, 3 polyline, 526 rect.good, 0 b\n\
         SM 0, tensor core 0 was never reached\n\
         SM 77, tensor core 2 gave a wrong result\n\
         add::default: power 700 W, throttled by &lt;b&gt;cap",
    );
}

/// Gives the visitor's own page, once its script has run.
fn visit(sandbox: &Sandbox, visitor: &str) -> Outcome {
    sandbox.write("visitor.html", visitor);
    let mut chromium = sandbox.command(std::env::var_os(CHROMIUM).unwrap());
    chromium.args([
        "--headless",
        "--no-sandbox",
        "--disable-gpu",
        "--user-data-dir=profile",
        "--allow-file-access-from-files",
    ]);
    chromium.args([
        "--host-resolver-rules=MAP * ~NOTFOUND",
        "--disable-background-networking",
        "--dump-dom",
        "--virtual-time-budget=5000",
    ]);
    Outcome::of(chromium.arg(sandbox.path("visitor.html")))
}

fn only_the_runs_own_pictures_are_embedded(sandbox: &mut Sandbox) {
    sandbox.write("run/own.png", "own");
    sandbox.write("elsewhere.png", "far");
    let files = ["own.png".into(), "../elsewhere.png".into(), sandbox.path("elsewhere.png").display().to_string()];
    save(sandbox, "run", "a", |run| run.tests[0].evidence.files = files.into());
    sandbox.proofmark(&["report", "run"]).expect(0, "Passed: 3 passed");
    let page = sandbox.read("run/report.html");
    assert!(page.contains(r#"[["own","b3du"]]"#) && !page.contains("elsewhere"));
}
