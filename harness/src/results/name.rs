//! A test's name is `case::variant::device`. This is the only code that joins or splits one.

const SEPARATOR: &str = "::";
const TOWARDS: &str = ",to=";

/// `case::variant`, which is the same on every device.
pub fn of_variant(case: &str, variant: &str) -> String {
    [case, variant].join(SEPARATOR)
}

/// With an empty `device`, this is a filter for the variant on all devices.
pub fn of_test(case: &str, variant: &str, device: &str) -> String {
    [case, variant, device].join(SEPARATOR)
}

/// The middle part of the name of a test that sends to `peer`.
pub fn towards(variant: &str, peer: &str) -> String {
    [variant, TOWARDS, peer].concat()
}

pub fn without_peer(variant: &str) -> &str {
    variant.rsplit_once(TOWARDS).map_or(variant, |(variant, _)| variant)
}

/// The case, variant and device, or as many of them as a filter or a pattern gives.
pub fn parts(name: &str) -> impl Iterator<Item = &str> {
    name.splitn(3, SEPARATOR)
}

/// A filter without its device, if it names one.
pub fn without_device(filter: &str) -> String {
    parts(filter).take(2).collect::<Vec<_>>().join(SEPARATOR)
}

impl super::Test {
    /// `case::variant`. In a soak it includes the seed, which the field `variant` does not.
    pub fn variant_name(&self) -> &str {
        self.name.strip_suffix(&self.device).and_then(|name| name.strip_suffix(SEPARATOR)).unwrap_or(&self.name)
    }

    /// [`Self::variant_name`], had the test's peer this id.
    pub fn variant_name_towards(&self, peer: &str) -> String {
        of_variant(&self.case, &towards(&self.variant, peer))
    }

    /// The name that this test would have on another device.
    pub fn name_on(&self, device: &str) -> String {
        [self.variant_name(), device].join(SEPARATOR)
    }
}
