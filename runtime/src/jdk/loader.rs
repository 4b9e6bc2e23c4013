//! The natives of `ClassLoader` and `BootLoader`, and the one by which the library finds its own resources.

use super::field_named;
use super::lang_class::is_class_name;
use super::values::{
    NULL, class_of, illegal_argument, mirror_or_null, non_null, optional_string, optional_text, string_array,
};
use crate::class::{self, Definition, Hidden, modules};
use crate::jni::{self, Natives};
use crate::object::{Class, JResult, Kind, Value};
use crate::options::{self, AssertionScope};
use crate::thread::Thread;

pub const NATIVES: &[Natives] = &[
    Natives {
        class: "java/lang/ClassLoader",
        methods: &[
            ("defineClass0", "", define_for_lookup),
            ("defineClass1", "", |t, args| define(t, args[0], args[1], array_bytes(t, &args[2..])?, args[5], args[6])),
            ("defineClass2", "", |t, args| define(t, args[0], args[1], buffer_bytes(t, &args[2..])?, args[5], args[6])),
            ("findBootstrapClass", "", find_boot_class),
            ("findLoadedClass0", "", find_loaded_class),
            ("retrieveDirectives", "", assertion_directives),
        ],
    },
    Natives {
        class: "jdk/internal/misc/Unsafe",
        methods: &[("defineClass0", "", |t, args| {
            define(t, args[5], args[1], array_bytes(t, &args[2..])?, args[6], NULL)
        })],
    },
    Natives {
        class: "jdk/internal/loader/BootLoader",
        methods: &[
            ("getSystemPackageNames", "", |t, _| string_array(t, modules::boot_packages()).map(Value::Ref)),
            ("getSystemPackageLocation", "", |t, args| {
                let location = optional_text(args[0]).and_then(|package| modules::boot_package_location(&package));
                optional_string(t, location.as_deref()).map(Value::Ref)
            }),
            ("setBootLoaderUnnamedModule0", "", |t, args| {
                modules::set_boot_unnamed(t, non_null(t, args[0])?).map(Value::from)
            }),
        ],
    },
    Natives { class: "jdk/internal/jimage/NativeImageBuffer", methods: &[("getNativeMap", "", share_image)] },
];

// The flags of `defineClass0`.
const NESTMATE_CLASS: i32 = 1;
const HIDDEN_CLASS: i32 = 2;
const STRONG_LOADER_LINK: i32 = 4;
const ACCESS_VM_ANNOTATIONS: i32 = 8;

/// Without this, the library would map `lib/modules` a second time.
fn share_image(t: &'static Thread, args: &[Value]) -> JResult<Value> {
    let (image, own) = (class::image_bytes(), options::get().java_home.join("lib/modules"));
    if optional_text(args[0]).is_none_or(|path| own != std::path::Path::new(&path)) {
        return Ok(NULL);
    }
    jni::new_direct_buffer(t, image.as_ptr().addr(), image.len() as i64).map(Value::Ref)
}

fn internal_name(name: Value) -> Option<String> {
    optional_text(name).map(|name| name.replace('.', "/"))
}

fn define(
    t: &'static Thread,
    loader: Value,
    name: Value,
    bytes: Vec<u8>,
    domain: Value,
    source: Value,
) -> JResult<Value> {
    let (name, source) = (internal_name(name), optional_text(source));
    let (loader, protection_domain) = (loader.handle(), domain.handle());
    let definition =
        Definition { name: name.as_deref(), bytes, loader, protection_domain, source: source.as_deref(), hidden: None };
    Ok(class::define(t, definition)?.mirror().into())
}

/// `defineClass0(loader, lookup, name, bytes, offset, length, domain, initialize, flags, classData)`
fn define_for_lookup(t: &'static Thread, args: &[Value]) -> JResult<Value> {
    let (lookup, name, flags) = (class_of(t, args[1])?, internal_name(args[2]), args[8].int());
    let hidden = (flags & HIDDEN_CLASS != 0).then(|| Hidden {
        lookup,
        nestmate: flags & NESTMATE_CLASS != 0,
        strong: flags & STRONG_LOADER_LINK != 0,
        privileged: flags & ACCESS_VM_ANNOTATIONS != 0,
        class_data: args[9].handle(),
    });
    let source = if hidden.is_some() { lookup.to_string() } else { "__JVM_LookupDefineClass__".into() };
    let definition = Definition {
        name: name.as_deref(),
        bytes: array_bytes(t, &args[3..])?,
        loader: lookup.loader(),
        protection_domain: args[6].handle(),
        source: Some(&source),
        hidden,
    };
    let class = class::define(t, definition)?;
    // Nothing else keeps a weak hidden class loaded.
    let mirror = t.handle(class.mirror().obj());
    if !class::same_package(lookup, class) {
        return Err(illegal_argument(t, "Lookup class and defined class are in different packages"));
    }
    if args[7].boolean() { class::initialize(t, class) } else { class::link(t, class) }?;
    Ok(mirror.into())
}

/// Copies the bytes that three arguments describe: an array, an offset and a length.
fn array_bytes(t: &'static Thread, args: &[Value]) -> JResult<Vec<u8>> {
    let (array, length) = (non_null(t, args[0])?, args[2].int());
    if length < 0 {
        return Err(t.throw_bare("java/lang/ArrayIndexOutOfBoundsException"));
    }
    jni::byte_region(t, array, args[1].int(), length)
}

/// The same for a direct `ByteBuffer`, its position and what remains of it.
fn buffer_bytes(t: &'static Thread, args: &[Value]) -> JResult<Vec<u8>> {
    let buffer = non_null(t, args[0])?;
    let address = buffer.get::<u64>(field_named(t, buffer.class(), "address")?) as usize;
    // SAFETY: the JDK passes a range within the buffer, whose memory lasts while we hold the buffer.
    let bytes =
        unsafe { std::slice::from_raw_parts((address + args[1].int() as usize) as *const u8, args[2].int() as usize) };
    Ok(bytes.to_vec())
}

fn find_boot_class(t: &'static Thread, args: &[Value]) -> JResult<Value> {
    let Some(name) = internal_name(args[0]).filter(|name| is_class_name(name)) else { return Ok(NULL) };
    class::find_boot(t, &name).map(mirror_or_null)
}

fn find_loaded_class(_: &'static Thread, args: &[Value]) -> JResult<Value> {
    Ok(mirror_or_null(internal_name(args[1]).and_then(|name| class::find_loaded(args[0].handle(), &name))))
}

/// The `-ea` and `-da` flags, for a loader that starts to keep its own assertion settings.
fn assertion_directives(t: &'static Thread, _: &[Value]) -> JResult<Value> {
    let (mut classes, mut packages, mut default) = (Vec::new(), Vec::new(), false);
    for rule in &options::get().assertions {
        match &rule.scope {
            AssertionScope::Default => default = rule.enabled,
            AssertionScope::Package(name) => packages.push((name.replace('/', "."), rule.enabled)),
            AssertionScope::Class(name) => classes.push((name.replace('/', "."), rule.enabled)),
        }
    }
    let class = class::load_boot(t, "java/lang/AssertionStatusDirectives")?;
    class::initialize(t, class)?;
    let directives = t.new_instance(class)?;
    for (names, flags, rules) in [("classes", "classEnabled", classes), ("packages", "packageEnabled", packages)] {
        let enabled = t.new_array(Class::primitive_array(Kind::Boolean), rules.len() as i32)?;
        enabled.fill_from(0, &rules.iter().map(|rule| u8::from(rule.1)).collect::<Vec<_>>());
        directives.set_ref(field_named(t, class, flags)?, enabled);
        directives.set_ref(field_named(t, class, names)?, string_array(t, rules.iter().map(|rule| &rule.0))?);
    }
    directives.set(field_named(t, class, "deflt")?, u8::from(default));
    Ok(directives.into())
}
