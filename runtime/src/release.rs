//! The JDK releases that Bromo runs on, and how they differ in what the VM must do.
//!
//! The fields that differ are in `object::known`. Natives are bound by name, so one that a release lacks needs no entry.

pub struct Release {
    /// Such as 17.
    pub feature: u32,
    /// The module and class that run a source file.
    pub source_launcher: &'static str,
    pub main_form: MainForm,
    /// Whether `linkCallSite` and `linkDynamicConstant` are also told the constant's index.
    pub linking_takes_index: bool,
    /// Whether `ClassLoader.findNative` is also told the class and the method's name.
    pub find_native_names_method: bool,
    /// Whether a `NoSuchFieldError` names the class and the type too.
    pub describes_missing_field: bool,
    /// Whether `initStackTraceElements` is given a throwable's `backtrace` in place of the throwable.
    pub passes_backtrace: bool,
    /// Whether a stack walk fills in `ClassFrameInfo`s and counts them, in place of `MemberName`s and an end index.
    pub walks_class_frames: bool,
    /// Whether a call through an interface names conflicting default methods, in place of a missing one.
    pub names_interface_conflicts: bool,
    /// Whether the error for extending a sealed class says which check failed.
    pub explains_sealing: bool,
    /// Whether reflection on a `VarHandle`'s access modes is refused, in place of finding no native code.
    pub refuses_access_modes: bool,
    /// Whether a virtual thread leaves its carrier while it holds a monitor or waits for one.
    pub unmounts_in_monitors: bool,
    /// Whether a thread dump gives the kernel's ids of threads in decimal, in place of hexadecimal.
    pub dumps_decimal_ids: bool,
    /// Whether agents are told that a thread in `Object.wait` contends for the monitor.
    pub waiting_is_contending: bool,
    /// Whether loading an agent into a running VM gets a warning, unless a flag has allowed it.
    pub warns_of_late_agents: bool,
}

/// Where the launcher class says whether `main` is static and whether it takes the arguments.
pub enum MainForm {
    /// Nowhere: both always hold.
    Classic,
    /// In the bits of `mainType`.
    InMainType,
    /// In `isStaticMain` and `noArgMain`.
    InFlags,
}

const JDK_17: Release = Release {
    feature: 17,
    source_launcher: "jdk.compiler/com.sun.tools.javac.launcher.Main",
    main_form: MainForm::Classic,
    linking_takes_index: true,
    find_native_names_method: false,
    describes_missing_field: false,
    passes_backtrace: false,
    walks_class_frames: false,
    names_interface_conflicts: false,
    explains_sealing: false,
    refuses_access_modes: false,
    unmounts_in_monitors: false,
    dumps_decimal_ids: false,
    waiting_is_contending: true,
    warns_of_late_agents: false,
};

const JDK_21: Release = Release {
    feature: 21,
    main_form: MainForm::InMainType,
    linking_takes_index: false,
    describes_missing_field: true,
    passes_backtrace: true,
    dumps_decimal_ids: true,
    warns_of_late_agents: true,
    ..JDK_17
};

const JDK_25: Release = Release {
    feature: 25,
    source_launcher: "jdk.compiler/com.sun.tools.javac.launcher.SourceLauncher",
    main_form: MainForm::InFlags,
    find_native_names_method: true,
    walks_class_frames: true,
    names_interface_conflicts: true,
    explains_sealing: true,
    refuses_access_modes: true,
    unmounts_in_monitors: true,
    waiting_is_contending: false,
    ..JDK_21
};

/// Oldest first.
pub static SUPPORTED: [Release; 3] = [JDK_17, JDK_21, JDK_25];

pub fn current() -> &'static Release {
    let feature = crate::options::get().jdk_version;
    SUPPORTED.iter().find(|release| release.feature == feature).expect("the launcher refuses other releases")
}

impl Release {
    /// The newest major version of class files.
    pub fn class_file_version(&self) -> u16 {
        self.feature as u16 + 44
    }
}
