//! The fields and methods that a class file declares (JVMS 4.5 and 4.6).

use super::{Access, Attributes, CodeAttribute, ConstantPool, Indices, Reader, Truncated};

#[derive(Clone, Copy, Debug)]
pub struct Member<'a> {
    pub access: Access,
    pub name_index: u16,
    pub descriptor_index: u16,
    pub attributes: Attributes<'a>,
    /// The contents of the `Code` attribute, found while stepping over the attributes.
    code: Option<&'a [u8]>,
}

impl<'a> Member<'a> {
    pub(super) fn read_fields(reader: &mut Reader<'a>) -> Result<Vec<Member<'a>>, Truncated> {
        Member::read_all(reader, |bits, _| Access::of_field(bits), |_| false)
    }

    pub(super) fn read_methods(
        reader: &mut Reader<'a>,
        pool: &ConstantPool<'a>,
        major: u16,
    ) -> Result<Vec<Member<'a>>, Truncated> {
        let access = |bits, name| match pool.raw_utf8(name) {
            b"<clinit>" => Access::of_method(bits).of_class_initializer(major),
            _ => Access::of_method(bits),
        };
        Member::read_all(reader, access, |name| pool.raw_utf8(name) == b"Code")
    }

    fn read_all(
        reader: &mut Reader<'a>,
        access: impl Fn(u16, u16) -> Access,
        is_code: impl Fn(u16) -> bool,
    ) -> Result<Vec<Member<'a>>, Truncated> {
        let count = reader.u16()?;
        let mut members = Vec::with_capacity(count.into());
        for _ in 0..count {
            let (bits, name_index, descriptor_index) = (reader.u16()?, reader.u16()?, reader.u16()?);
            let mut code = None;
            let attributes = Attributes::read(reader, |name, contents| {
                if code.is_none() && is_code(name) {
                    code = Some(contents);
                }
            })?;
            members.push(Member { access: access(bits, name_index), name_index, descriptor_index, attributes, code });
        }
        Ok(members)
    }

    pub fn name<'p>(&self, pool: &'p ConstantPool<'_>) -> &'p str {
        pool.utf8(self.name_index)
    }

    pub fn descriptor<'p>(&self, pool: &'p ConstantPool<'_>) -> &'p str {
        pool.utf8(self.descriptor_index)
    }

    /// `None` for a field, and for an abstract or native method.
    pub fn code(&self) -> Option<CodeAttribute<'a>> {
        CodeAttribute::read(&mut Reader::new(self.code?)).ok()
    }

    /// The index of a static field's initial value. An instance field's attribute is ignored.
    pub fn constant_value(&self, pool: &ConstantPool<'_>) -> Option<u16> {
        self.access.contains(Access::STATIC).then(|| self.attributes.find_index(pool, "ConstantValue"))?
    }

    /// The `Class` entries of a method's `throws` clause.
    pub fn exceptions(&self, pool: &ConstantPool<'_>) -> Indices<'a> {
        Indices::of(self.attributes.find(pool, "Exceptions"))
    }

    pub fn has_annotation(&self, pool: &ConstantPool<'_>, descriptor: &str) -> bool {
        self.attributes.has_annotation(pool, descriptor)
    }
}
