//! A class's own fields and methods, and finding them by name.

use super::{Class, List, key_of};
use crate::classfile::{Access, ClassFile, Member};
use crate::object::{Body, Field, Hints, Method, known};

pub(super) struct Methods {
    list: Box<[Method]>,
    keys: Box<[u32]>,
}

/// A method's name and descriptor with their hash, so that a search scans a dense array of numbers.
#[derive(Clone, Copy)]
pub(crate) struct Signature<'a> {
    pub name: &'a str,
    pub descriptor: &'a str,
    pub key: u32,
}

impl<'a> Signature<'a> {
    pub fn new(name: &'a str, descriptor: &'a str) -> Signature<'a> {
        Signature { name, descriptor, key: key_of((name, descriptor)) }
    }

    pub fn matches(&self, method: &Method) -> bool {
        self.name == method.name && self.descriptor == method.descriptor
    }
}

impl Class {
    /// In the class file's order, then any that the VM adds.
    pub fn fields(&'static self) -> &'static [Field] {
        self.fields.get().map_or(&[], |fields| fields)
    }

    /// All that an instance has, its superclasses' too.
    pub fn instance_fields(&'static self) -> impl Iterator<Item = &'static Field> {
        self.ancestry().flat_map(Class::fields).filter(|field| !field.is_static())
    }

    /// Searches this class and its superclasses.
    pub fn field_named(&'static self, name: &str) -> Option<&'static Field> {
        self.ancestry().find_map(|class| class.fields_named(name).next())
    }

    /// Never finds a field that the VM adds.
    pub fn declared_field(&'static self, name: &str, descriptor: &str) -> Option<&'static Field> {
        self.fields_named(name).find(|field| field.descriptor == descriptor && field.index.is_some())
    }

    fn fields_named(&'static self, name: &str) -> impl Iterator<Item = &'static Field> {
        let fields = self.fields();
        let keys = move || fields.iter().map(|field| key_of(field.name)).zip(0..);
        let places = self.candidates(List::Fields, fields.len(), move || key_of(name), keys);
        places.map(|place| &fields[place]).filter(move |field| field.name == name)
    }

    /// Those of the first file, in its order. A redefinition can add or drop only some private ones.
    pub fn methods(&'static self) -> &'static [Method] {
        &self.method_table().list
    }

    /// Good until the next safepoint.
    fn added_methods(&self) -> &[&'static Method] {
        self.edition().and_then(|edition| edition.revision.as_ref()).map_or(&[], |revision| &revision.added)
    }

    /// Those that the class has now.
    pub fn declared_methods(&'static self) -> impl Iterator<Item = &'static Method> {
        let added = self.added_methods().to_vec();
        self.methods().iter().chain(added).filter(|method| !method.is_dropped())
    }

    /// By its [`index`](Method::index).
    pub fn method_at(&'static self, index: usize) -> &'static Method {
        self.methods().get(index).unwrap_or_else(|| self.added_methods()[index - self.methods().len()])
    }

    /// All that it has ever had, without making them: none if nothing has asked for one yet.
    pub fn existing_methods(&self) -> impl Iterator<Item = &Method> {
        self.methods.get().into_iter().flat_map(|methods| &methods.list).chain(self.added_methods().iter().copied())
    }

    pub fn declared_method(&'static self, name: &str, descriptor: &str) -> Option<&'static Method> {
        self.method_with(Signature::new(name, descriptor))
    }

    pub(crate) fn method_with(&'static self, signature: Signature) -> Option<&'static Method> {
        let Methods { list, keys } = self.method_table();
        let places = self.places_of_key(List::Methods, keys, signature.key);
        let found = places.map(|place| &list[place]).find(|method| signature.matches(method));
        if !self.is_redefined() {
            return found;
        }
        let added = || self.added_methods().iter().copied().find(|method| signature.matches(method));
        found.or_else(added).filter(|method| !method.is_dropped())
    }

    pub(crate) fn signatures(&'static self) -> impl Iterator<Item = (Signature<'static>, &'static Method)> {
        let Methods { list, keys } = self.method_table();
        keys.iter().zip(list).map(|(&key, it)| (Signature { name: it.name, descriptor: it.descriptor, key }, it))
    }

    /// Many classes are loaded only to be named, so their methods are made when first asked for.
    fn method_table(&'static self) -> &'static Methods {
        self.methods.get_or_init(|| {
            let members = self
                .first_file()
                .into_iter()
                .flat_map(|file| (0..).zip(&file.methods).map(move |member| (file, member)));
            let mut list = Vec::with_capacity(self.first_file().map_or(0, |file| file.methods.len()));
            list.extend(members.map(|(file, (index, member)): (_, (u32, _))| self.make_method(file, index, member)));
            let keys = list.iter().map(|method| Signature::new(method.name, method.descriptor).key).collect();
            Methods { list: list.into(), keys }
        })
    }

    fn make_method(&'static self, file: &'static ClassFile<'static>, index: u32, member: &Member<'static>) -> Method {
        let (name, descriptor) = (file.pool.utf8(member.name_index), file.pool.utf8(member.descriptor_index));
        // The other flags of a static initialiser mean nothing.
        let access = if name == "<clinit>" { Access::STATIC } else { member.access };
        let body = match access {
            _ if access.contains(Access::NATIVE) => Body::Native,
            _ if known::is_replaced(self.name, name) && self.is_boot() => Body::Native,
            _ if access.contains(Access::ABSTRACT) => Body::Abstract,
            _ => Body::Bytecode,
        };
        let mut hints = if self.is_hidden { Hints::HIDDEN } else { Hints::empty() };
        if self.is_privileged && member.attributes.find(&file.pool, "RuntimeVisibleAnnotations").is_some() {
            let present = known::METHOD_ANNOTATIONS.iter().filter(|it| member.has_annotation(&file.pool, it.0));
            hints.extend(present.map(|it| it.1));
        }
        let mut method = Method::new(self, name, descriptor, access, index as u16, body, hints);
        let is_transformed = self.first_edition.as_ref().is_some_and(|edition| edition.is_transformed);
        *method.rewritten_at.get_mut() = u32::from(is_transformed && body == Body::Bytecode);
        method
    }

    /// Keeps a method that the VM made up for as long as this class is loaded.
    pub(crate) fn adopt(&'static self, method: Method) -> &'static Method {
        let method = Box::pin(method);
        let address = &raw const *method;
        self.stand_ins.lock().push(method);
        // SAFETY: the box is dropped only with the class.
        unsafe { &*address }
    }
}
