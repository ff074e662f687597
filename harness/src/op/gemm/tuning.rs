//! CLBlast's tuning parameters. The library takes any values, and computes nonsense from bad ones.

use crate::device::Tuning;
use crate::keys::{Mistake, Mistakes, Value, evaluate};
use crate::text::suggest;

struct Kernel {
    name: &'static str,
    parameters: &'static str,
    /// The two whose product is the size of a group.
    group: [&'static str; 2],
    rules: &'static [&'static str],
}

const KERNELS: [Kernel; 2] = [
    Kernel {
        name: "Xgemm",
        parameters: "GEMMK KREG KWG KWI MDIMA MDIMC MWG NDIMB NDIMC NWG SA SB STRM STRN VWM VWN",
        group: ["MDIMC", "NDIMC"],
        rules: &[
            "max(max(GEMMK, max(SA, SB)), max(STRM, STRN)) <= 1",
            "min(KREG, min(KWG, min(MWG, NWG))) > 0",
            "KWG % KWI == 0",
            "MWG % (MDIMC * VWM) == 0",
            "MWG % (MDIMA * VWM) == 0",
            "NWG % (NDIMC * VWN) == 0",
            "NWG % (NDIMB * VWN) == 0",
            "GEMMK == 1 || KWG % (MDIMC * NDIMC / MDIMA) == 0",
            "GEMMK == 1 || KWG % (MDIMC * NDIMC / NDIMB) == 0",
            "GEMMK == 1 ? KREG % VWN == 0 : KREG == 1",
        ],
    },
    Kernel {
        name: "XgemmDirect",
        parameters: "KWID MDIMAD MDIMCD NDIMBD NDIMCD PADA PADB VWMD VWND WGD",
        group: ["MDIMCD", "NDIMCD"],
        rules: &[
            "WGD > 0 && WGD % KWID == 0",
            "WGD % (MDIMCD * VWMD) == 0",
            "WGD % (MDIMAD * VWMD) == 0",
            "WGD % (NDIMCD * VWND) == 0",
            "WGD % (NDIMBD * VWND) == 0",
            "WGD % (MDIMCD * NDIMCD / MDIMAD) == 0",
            "WGD % (MDIMCD * NDIMCD / NDIMBD) == 0",
        ],
    },
];

pub fn check(tuning: &Tuning) -> Result<(), Mistakes> {
    let mut mistakes = Mistakes::default();
    for (name, values) in tuning {
        let key = format!("tuning.{name}");
        let Some(kernel) = KERNELS.iter().find(|kernel| kernel.name == name) else {
            let help = suggest(name, KERNELS.map(|kernel| kernel.name));
            mistakes.add(key, format!("`{name}` is not a kernel that can be tuned")).advise(help);
            continue;
        };
        let known = || kernel.parameters.split(' ');
        for unknown in values.keys().filter(|given| known().all(|known| known != *given)) {
            let mistake = Mistake::new(format!("{key}.{unknown}"), format!("{name} has no parameter `{unknown}`"));
            mistakes.push(mistake.help(suggest(unknown, known())));
        }
        let missing: Vec<_> = known().filter(|known| !values.contains_key(*known)).collect();
        if !missing.is_empty() {
            let help = format!("add {}", missing.join(", "));
            mistakes.add(key, format!("CLBlast needs every parameter of {name}")).advise(help);
            continue;
        }
        let numbers: Vec<_> = values.values().map(|value| Value::Integer(*value as i128)).collect();
        let names: Vec<_> = values.keys().map(String::as_str).zip(&numbers).collect();
        if let Some(rule) = kernel.rules.iter().find(|rule| evaluate(rule, &names) != Ok(Value::Boolean(true))) {
            mistakes.add(key, format!("{name} is only valid when {rule}"));
        }
    }
    mistakes.finish()
}

/// The groups that checked parameters ask for.
pub fn groups(tuning: &Tuning) -> Vec<Vec<usize>> {
    let group = |kernel: &Kernel| tuning.get(kernel.name).map(|values| kernel.group.map(|name| values[name]).into());
    KERNELS.iter().filter_map(group).collect()
}

/// Forces one of the two kernels. The direct one runs while m n k is below the cube of this parameter.
pub fn force(tuning: &mut Tuning, direct: bool) {
    let threshold = if direct { 1 << 20 } else { 0 };
    tuning.insert("GemmRoutine".into(), [("XGEMM_MIN_INDIRECT_SIZE".into(), threshold)].into());
}
