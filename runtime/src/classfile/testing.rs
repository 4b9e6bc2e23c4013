//! Writes small class files for tests, and damages them.

use super::{Access, ParseOptions};

pub const CHECKED: ParseOptions = ParseOptions { check: true, strict_names: true, max_major: 61, preview: false };

/// A class named `T`.
pub struct ClassBuilder {
    pub major: u16,
    pub access: Access,
    pub superclass: &'static str,
    constants: Vec<Vec<u8>>,
    fields: Vec<Vec<u8>>,
    methods: Vec<Vec<u8>>,
    attributes: Vec<Vec<u8>>,
}

/// A method's code, with room for four locals and four stack slots.
#[derive(Clone, Copy, Default)]
pub struct Body<'a> {
    pub code: &'a [u8],
    pub handlers: &'a [[u16; 4]],
    pub frames: &'a [&'a [u8]],
}

impl ClassBuilder {
    pub fn new(major: u16) -> ClassBuilder {
        let [constants, fields, methods, attributes] = Default::default();
        ClassBuilder {
            major,
            access: Access::PUBLIC,
            superclass: "java/lang/Object",
            constants,
            fields,
            methods,
            attributes,
        }
    }

    pub fn constant(&mut self, tag: u8, contents: &[u8]) -> u16 {
        self.constants.push([&[tag], contents].concat());
        self.constants.len() as u16
    }

    pub fn utf8(&mut self, text: &str) -> u16 {
        self.constant(1, &[&numbers(&[text.len() as u16]), text.as_bytes()].concat())
    }

    pub fn class(&mut self, name: &str) -> u8 {
        let name = self.utf8(name);
        self.constant(7, &numbers(&[name])) as u8
    }

    /// A reference to a field or a method, as the descriptor shows.
    pub fn member(&mut self, class: &str, name: &str, descriptor: &str) -> u8 {
        let name_and_type = numbers(&[self.utf8(name), self.utf8(descriptor)]);
        let member = numbers(&[self.class(class).into(), self.constant(12, &name_and_type)]);
        self.constant(if descriptor.starts_with('(') { 10 } else { 9 }, &member) as u8
    }

    pub fn field(&mut self, access: Access, name: &str, descriptor: &str) {
        let field = numbers(&[access.bits(), self.utf8(name), self.utf8(descriptor), 0]);
        self.fields.push(field);
    }

    pub fn method(&mut self, access: Access, name: &str, descriptor: &str, body: Body<'_>) {
        let handlers: Vec<_> = body.handlers.iter().map(|row| numbers(row)).collect();
        let stack_map = self.encode_attribute("StackMapTable", &list(body.frames));
        let code = [&numbers(&[4, 4, 0, body.code.len() as u16]), body.code, &list(&handlers), &list(&[stack_map])];
        let code = self.encode_attribute("Code", &code.concat());
        let header = numbers(&[access.bits(), self.utf8(name), self.utf8(descriptor), 1]);
        self.methods.push([header, code].concat());
    }

    pub fn attribute(&mut self, name: &str, contents: &[u8]) {
        let attribute = self.encode_attribute(name, contents);
        self.attributes.push(attribute);
    }

    pub fn finish(mut self) -> Vec<u8> {
        let class = numbers(&[self.access.bits(), self.class("T").into(), self.class(self.superclass).into(), 0]);
        let header = numbers(&[0xcafe, 0xbabe, 0, self.major, self.constants.len() as u16 + 1]);
        [header, self.constants.concat(), class, list(&self.fields), list(&self.methods), list(&self.attributes)]
            .concat()
    }

    fn encode_attribute(&mut self, name: &str, contents: &[u8]) -> Vec<u8> {
        [&numbers(&[self.utf8(name), 0, contents.len() as u16]), contents].concat()
    }
}

fn numbers(numbers: &[u16]) -> Vec<u8> {
    numbers.iter().flat_map(|number| number.to_be_bytes()).collect()
}

fn list(items: &[impl AsRef<[u8]>]) -> Vec<u8> {
    numbers(&[items.len() as u16])
        .into_iter()
        .chain(items.iter().flat_map(|item| item.as_ref().iter().copied()))
        .collect()
}

/// Copies of a file with one to three bytes changed; the same ones on every run.
pub fn mutants(original: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    let mut seed = 1u64;
    let mut random = move || {
        seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (seed >> 33) as usize
    };
    std::iter::repeat_with(move || {
        let mut bytes = original.to_vec();
        for _ in 0..=random() % 3 {
            let byte = &mut bytes[random() % original.len()];
            *byte = [random() as u8, byte.wrapping_add(1), byte.wrapping_sub(1)][random() % 3];
        }
        bytes
    })
}
