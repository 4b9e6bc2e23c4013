//! How the JDK releases differ in what the VM must call. The fields that differ are in `object::known`.

pub struct Release {
    /// The module and class that run a source file.
    pub source_launcher: &'static str,
    /// Whether `ClassLoader.findNative` is also told the class and the method's name.
    pub find_native_names_method: bool,
    pub main_form: MainForm,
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
    source_launcher: "jdk.compiler/com.sun.tools.javac.launcher.Main",
    find_native_names_method: false,
    main_form: MainForm::Classic,
};

const JDK_21: Release = Release { main_form: MainForm::InMainType, ..JDK_17 };

const JDK_25: Release = Release {
    source_launcher: "jdk.compiler/com.sun.tools.javac.launcher.SourceLauncher",
    find_native_names_method: true,
    main_form: MainForm::InFlags,
};

pub fn current() -> &'static Release {
    match crate::options::get().jdk_version {
        ..21 => &JDK_17,
        21..25 => &JDK_21,
        25.. => &JDK_25,
    }
}
