//! How error messages name classes, loaders, modules and methods. Programs match on these texts, so they are
//! the ones that HotSpot gives.

use crate::classfile::descriptor;
use crate::object::known::{self, KnownField};
use crate::object::{Class, Method, Module, Obj, Unit, string_text};

/// `'bootstrap'`, `'app'`, or `com.example.Loader @1b6d3586`.
pub fn describe_loader(unit: &Unit) -> String {
    loader_name(unit.loader().obj())
}

fn loader_name(loader: Obj) -> String {
    if loader.is_null() {
        return "'bootstrap'".to_owned();
    }
    text_field(loader, &known::LOADER_NAME_AND_ID).unwrap_or_else(|| loader.class().to_string())
}

pub fn text_field(object: Obj, field: &KnownField<Obj>) -> Option<String> {
    Some(object.get(field)).filter(|string| !string.is_null()).map(string_text)
}

/// `java.lang.Error: message`, without running Java code.
pub fn throwable(error: Obj) -> String {
    let message = text_field(error, &known::THROWABLE_MESSAGE).map(|message| format!(": {message}"));
    format!("{}{}", error.class(), message.unwrap_or_default())
}

/// `'int java.lang.String.indexOf(int, int)'`, without the quotes.
pub fn describe_method(class: &Class, name: &str, method_descriptor: &str) -> String {
    signature(&format!("{class}.{name}"), method_descriptor)
}

pub fn method(method: &Method) -> String {
    describe_method(method.class, method.name, method.descriptor)
}

pub fn signature(name: &str, method_descriptor: &str) -> String {
    let parameters: Vec<_> = descriptor::parameters(method_descriptor).map(descriptor::java_name).collect();
    format!("{} {name}({})", descriptor::java_name(descriptor::result(method_descriptor)), parameters.join(", "))
}

pub fn kind(class: &Class) -> &'static str {
    match class {
        _ if class.is_interface() => "interface",
        _ if class.is_abstract() => "abstract class",
        _ => "class",
    }
}

/// `module java.base`, or `unnamed module @0x1b6d3586`.
pub fn module(module: &Module) -> String {
    if module.name.is_some() || module.object().is_null() {
        return module.to_string();
    }
    let hash = crate::thread::Thread::try_current().map(|t| crate::thread::identity_hash(t, module.object().obj()));
    format!("{module} @{:#x}", hash.unwrap_or_default())
}

fn home(class: &Class) -> String {
    let is_jdk = class.module.location().is_some_and(|it| it.starts_with("jrt:/java.") || it.starts_with("jrt:/jdk."));
    let version = class.module.version().filter(|_| !is_jdk).map(|it| format!("@{it}")).unwrap_or_default();
    format!("{}{version} of loader {}", class.module, describe_loader(class.unit))
}

/// `java.lang.String is in module java.base of loader 'bootstrap'`
pub fn place(class: &Class) -> String {
    format!("{class} is in {}", home(class))
}

pub fn places(first: &Class, second: &Class) -> String {
    match first.module == second.module {
        true => format!("{first} and {second} are in {}", home(first)),
        false => format!("{}; {}", place(first), place(second)),
    }
}

pub fn place_with_parent(class: &Class) -> String {
    if class.unit.loader_unit().is_permanent {
        return place(class);
    }
    let parent = class.loader().obj().get(&known::LOADER_PARENT);
    format!("{}, parent loader {}", place(class), loader_name(parent))
}
