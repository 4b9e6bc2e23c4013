//! A whole class file (JVMS 4.1), and the attributes of the class itself.

use super::reader::rows_of;
use super::version::{JAVA_5, JAVA_11, JAVA_16, JAVA_17};
use super::{
    Access, Attributes, BootstrapMethod, ConstantPool, EnclosingMethod, FormatError, Indices, InnerClass, Member,
    Reader, RecordComponent, check,
};
use std::sync::OnceLock;

#[derive(Clone, Copy, Debug)]
pub struct ParseOptions {
    /// Whether to make the checks of JVMS 4.8. The JDK's own classes are only indexed.
    pub check: bool,
    /// Whether the checks include the spelling of names. HotSpot waives that for its built-in loaders.
    pub strict_names: bool,
    /// The newest version that the running JDK knows.
    pub max_major: u16,
    pub preview: bool,
}

pub struct ClassFile<'a> {
    pub bytes: &'a [u8],
    pub major: u16,
    pub minor: u16,
    pub access: Access,
    pub pool: ConstantPool<'a>,
    pub this_class: u16,
    /// 0 for `java.lang.Object`.
    pub super_class: u16,
    pub interfaces: Vec<u16>,
    pub fields: Vec<Member<'a>>,
    pub methods: Vec<Member<'a>>,
    pub attributes: Attributes<'a>,
    /// Where each row starts in the file. They vary in length, so all are found when the first is needed.
    bootstrap_methods: OnceLock<Box<[u32]>>,
}

const MAGIC: u32 = 0xcafe_babe;

impl<'a> ClassFile<'a> {
    pub fn parse(bytes: &'a [u8], options: ParseOptions) -> Result<ClassFile<'a>, FormatError> {
        let mut reader = Reader::new(bytes);
        let (magic, minor, major) = (reader.u32()?, reader.u16()?, reader.u16()?);
        if magic != MAGIC {
            return Err(FormatError::malformed(format!("Incompatible magic value {magic} in class file")));
        }
        let file = ClassFile::index(bytes, &mut reader, major, minor);
        // A newer file may well not make sense to us, and then its version is the better complaint.
        check::version(major, minor, options, || file.as_ref().map_or("The class", ClassFile::name))?;
        let file = file?;
        if options.check {
            check::file(&file, reader.rest(), options)?;
        }
        Ok(file)
    }

    fn index(bytes: &'a [u8], reader: &mut Reader<'a>, major: u16, minor: u16) -> Result<ClassFile<'a>, FormatError> {
        let pool = ConstantPool::index(bytes, reader)?;
        Ok(ClassFile {
            bytes,
            major,
            minor,
            access: Access::of_class(reader.u16()?, major),
            this_class: reader.u16()?,
            super_class: reader.u16()?,
            interfaces: Indices::read(reader)?.collect(),
            fields: Member::read_fields(reader)?,
            methods: Member::read_methods(reader, &pool, major)?,
            attributes: Attributes::read(reader, |_, _| ())?,
            pool,
            bootstrap_methods: OnceLock::new(),
        })
    }

    pub fn name(&self) -> &str {
        self.pool.class_name(self.this_class)
    }

    pub fn super_name(&self) -> Option<&str> {
        (self.super_class != 0).then(|| self.pool.class_name(self.super_class))
    }

    pub fn source_file(&self) -> Option<&str> {
        Some(self.pool.utf8(self.attributes.find_index(&self.pool, "SourceFile")?))
    }

    /// The `Class` entry of the class that this one claims as its nest's host.
    pub fn nest_host(&self) -> Option<u16> {
        Reader::new(self.attribute_since(JAVA_11, "NestHost")?).u16().ok()
    }

    /// `Class` entries.
    pub fn nest_members(&self) -> Indices<'a> {
        Indices::of(self.attribute_since(JAVA_11, "NestMembers"))
    }

    /// `Class` entries, or `None` unless the class is sealed.
    pub fn permitted_subclasses(&self) -> Option<Indices<'a>> {
        Some(Indices::of(self.attribute_since(JAVA_17, "PermittedSubclasses"))).filter(|classes| classes.len() > 0)
    }

    pub fn inner_classes(&self) -> impl ExactSizeIterator<Item = InnerClass> + Clone + use<'a> {
        let major = self.major;
        rows_of(self.attributes.find(&self.pool, "InnerClasses").unwrap_or_default()).map(
            move |[inner, outer, name, bits]| InnerClass {
                inner,
                outer,
                name,
                access: Access::of_inner_class(bits, major),
            },
        )
    }

    pub fn enclosing_method(&self) -> Option<EnclosingMethod> {
        let mut reader = Reader::new(self.attribute_since(JAVA_5, "EnclosingMethod")?);
        Some(EnclosingMethod { class: reader.u16().ok()?, name_and_type: reader.u16().ok()? })
    }

    /// `None` unless the class has a `Record` attribute.
    pub fn record_components(&self) -> Option<Vec<RecordComponent<'a>>> {
        let mut reader = Reader::new(self.attribute_since(JAVA_16, "Record")?);
        (0..reader.u16().ok()?).map(|_| RecordComponent::read(&mut reader).ok()).collect()
    }

    pub fn bootstrap_method(&self, index: u16) -> Option<BootstrapMethod<'a>> {
        let offsets = self.bootstrap_methods.get_or_init(|| {
            let mut reader = Reader::new(self.attributes.find(&self.pool, "BootstrapMethods").unwrap_or_default());
            let rows = (0..reader.u16().unwrap_or(0)).map_while(|_| {
                let offset = reader.rest().as_ptr().addr() - self.bytes.as_ptr().addr();
                BootstrapMethod::read(&mut reader).ok().map(|_| offset as u32)
            });
            rows.collect()
        });
        BootstrapMethod::read(&mut Reader::new(&self.bytes[*offsets.get(usize::from(index))? as usize..])).ok()
    }

    /// In a file older than an attribute, that attribute's name means nothing.
    fn attribute_since(&self, major: u16, name: &str) -> Option<&'a [u8]> {
        self.attributes.find(&self.pool, name).filter(|_| self.major >= major)
    }
}
