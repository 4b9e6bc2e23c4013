//! Telling the user's own classes from the JDK's and the libraries'.

use bromo_runtime::object::Class;
use bromo_runtime::options::{self, Launch};

use super::source_file;

/// How published libraries' packages begin.
const PUBLISHED: [&str; 12] =
    ["com", "org", "net", "io", "it", "ch", "edu", "javax", "jakarta", "kotlin", "kotlinx", "scala"];

#[derive(Default)]
pub struct Ownership {
    /// `-XX:OwnPackages`, in internal form.
    pub packages: Vec<String>,
    main: Option<&'static Class>,
}

impl Ownership {
    pub fn set_main_class(&mut self, main: &'static Class) {
        // A source file's "main class" is the compiler's.
        self.main = Some(main).filter(|_| !matches!(options::get().launch, Launch::Source(_)));
    }

    /// The classes that stand behind lambdas are hidden and have no source, and are nobody's.
    pub fn is_users(&self, class: &Class) -> bool {
        let is_within = |package: &String| class.name.strip_prefix(package).is_some_and(|rest| rest.starts_with('/'));
        let is_jdks = class.module.name.as_ref().is_some_and(|it| it.starts_with("java.") || it.starts_with("jdk."));
        let is_glue = || source_file(class).is_none() && (class.is_hidden || class.name.starts_with("jdk/internal/"));
        let is_own = match class.jar.get() {
            _ if self.packages.iter().any(is_within) => true,
            _ if is_jdks => self.main.is_some_and(|main| main.module.name == class.module.name),
            None => true,
            jar => self.main.is_some_and(|main| main.jar.get() == jar && !is_bundled(class, main)),
        };
        is_own && !is_glue()
    }
}

/// Whether a class in the main class's jar is a library's that was packed into it: another organisation's.
fn is_bundled(class: &Class, main: &Class) -> bool {
    let organisation = |class: &Class| class.package().split('/').take(2);
    organisation(class).next().is_some_and(|top| PUBLISHED.contains(&top)) && organisation(class).ne(organisation(main))
}
