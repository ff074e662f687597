//! Made-up trees, laid out as each driver lays them out.

use std::os::unix::fs::symlink;

use tempfile::TempDir;

use super::*;

const ADDRESS: &str = "0000:03:00.0";
/// A root port, the two ports of the switch on the board, and the GPU.
const PATH: [&str; 4] = ["0000:00:01.0", "0000:01:00.0", "0000:02:00.0", ADDRESS];

struct Tree {
    sysfs: TempDir,
    card: PciDevice,
}

impl Tree {
    /// `files` are relative to the GPU's folder.
    fn new(driver: &str, files: &[(&str, &str)]) -> Self {
        let sysfs = tempfile::tempdir().unwrap();
        let below = |path: &str| sysfs.path().join(path);
        let gpu = below("devices/pci0000:00").join(PATH.join("/"));
        let module = below("module").join(driver);
        let driver = below("bus/pci/drivers").join(driver);
        [&gpu, &module, &driver, &below("bus/pci/devices")].iter().for_each(|it| fs::create_dir_all(it).unwrap());
        symlink(&gpu, below("bus/pci/devices").join(ADDRESS)).unwrap();
        symlink(&driver, gpu.join("driver")).unwrap();
        symlink(module, driver.join("module")).unwrap();
        for (name, content) in files {
            fs::create_dir_all(gpu.join(name).parent().unwrap()).unwrap();
            fs::write(gpu.join(name), format!("{content}\n")).unwrap();
        }
        Self { card: PciDevice::at(sysfs.path(), ADDRESS).unwrap(), sysfs }
    }

    /// From the root port down: each one's vendor, speed and width.
    fn with_ports(self, ports: [[&str; 3]; 4]) -> Self {
        for (folder, [vendor, speed, width]) in self.card.0.ancestors().zip(ports.into_iter().rev()) {
            let names = ["vendor", "current_link_speed", "current_link_width", "max_link_speed", "max_link_width"];
            for (name, content) in names.into_iter().zip([vendor, speed, width, "16.0 GT/s PCIe", "16"]) {
                fs::write(folder.join(name), content).unwrap();
            }
        }
        self
    }

    /// What is known, on one line.
    fn facts(&self) -> String {
        let mut info = DeviceInfo::default();
        self.card.describe(&mut info);
        let stack = info.stack.iter().filter_map(|(name, version)| Some(format!("{name} {}", version.as_ref()?)));
        let resources = info.resources.iter().filter_map(|(name, amount)| Some(format!("{name} {}", (*amount)?)));
        stack.chain(resources).collect::<Vec<_>>().join(", ")
    }
}

#[test]
fn amdgpu_tells_firmware_and_limits() {
    let files = [
        ("driver/module/version", "6.8.5"),
        ("vbios_version", "113-D67301-063"),
        ("fw_version/smc_fw_version", "0x00443b00"),
        ("fw_version/dmcu_fw_version", "0x00000000"),
        ("hwmon/hwmon4/power1_cap", "300000000"),
        ("pp_dpm_sclk", "0: 500Mhz *\n1: 1700Mhz"),
        ("pp_dpm_mclk", "0: 400Mhz\n1: 1600Mhz *"),
    ];
    assert_eq!(
        Tree::new("amdgpu", &files).facts(),
        "firmware_smc 0x00443b00, kernel_driver 6.8.5, kernel_module amdgpu, vbios 113-D67301-063, \
         max_core_mhz 1700, max_memory_mhz 1600, power_limit_watts 300"
    );
}

#[test]
fn intels_drivers_tell_less() {
    let xe =
        [("tile0/gt0/freq0/max_freq", "2850"), ("lb_fan_control_version", "1.2.3.4"), ("hwmon/hwmon1/power1_max", "0")];
    assert_eq!(Tree::new("xe", &xe).facts(), "firmware_fan_control 1.2.3.4, kernel_module xe, max_core_mhz 2850");
    let i915 = [
        ("driver/module/srcversion", "A1B2"),
        ("drm/card1/gt_max_freq_mhz", "2400"),
        ("hwmon/hwmon1/power1_max", "190000000"),
    ];
    let facts = "kernel_driver A1B2, kernel_module i915, max_core_mhz 2400, power_limit_watts 190";
    assert_eq!(Tree::new("i915", &i915).facts(), facts);
}

#[test]
fn the_link_is_the_slots_and_not_one_on_the_board() {
    let link =
        |ports| Tree::new("any", &[]).with_ports(ports).card.pcie().map(|link| (link.now.generation, link.now.width));
    let inside = ["0x1002", "16.0 GT/s PCIe", "16"];
    assert_eq!(
        link([["0x1022", "8.0 GT/s PCIe", "8"], ["0x1002", "8.0 GT/s PCIe", "8"], inside, inside]),
        Some((3, 8))
    );
    let inside = ["0x8086", "2.5 GT/s PCIe", "1"];
    let slot = ["0x8086", "16 GT/s", "16"];
    assert_eq!(link([slot, slot, inside, inside]), Some((4, 16)));
    assert_eq!(link([["0x8086", "Unknown", "255"]; 4]), None);
}

#[test]
fn errors_are_summed_over_the_blocks() {
    let files = [
        ("ras/umc_err_count", "ue: 1\nce: 20\nde: 5"),
        ("ras/gfx_err_count", "ue: 2\nce: 0"),
        ("ras/features", "ue: 100"),
        ("pcie_replay_count", "7"),
        ("aer_dev_fatal", "DLP 3\nTOTAL_ERR_FATAL 4"),
    ];
    let health = Tree::new("amdgpu", &files).card.health();
    let counts = [health.uncorrectable_errors, health.corrected_errors, health.pcie_replays, health.pcie_fatal_errors];
    assert_eq!(counts, [3, 20, 7, 4].map(Some));
}

#[test]
fn what_cannot_be_read_is_unknown_and_a_card_that_goes_is_trouble() {
    let tree =
        Tree::new("amdgpu", &[("pp_dpm_sclk", "nonsense"), ("ras/umc_err_count", "Query currently inaccessible")]);
    assert_eq!(tree.facts(), "kernel_module amdgpu");
    assert_eq!(tree.card.health(), Health::default());
    assert!(PciDevice::at(tree.sysfs.path(), "0000:99:00.0").is_none());
    fs::remove_dir_all(&tree.card.0).unwrap();
    assert!(tree.card.health().trouble.is_some());
}
