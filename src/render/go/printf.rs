//! Interprets the format string of `printf`.
//!
//! As in Go, a mistake in the format string is not an error. It shows in the result, as in `%!d(MISSING)`.

use bstr::ByteSlice;

use super::Result;
use super::buffer::Buffer;
use super::format::Format;
use super::meter::{MAX_VALUE_BYTES, Meter};
use super::value::Value;

/// Go's own bound on a width or precision.
const MAX_WIDTH: usize = 1_000_000;

pub fn printf(format: &[u8], values: &[Value], meter: &Meter) -> Result<Buffer> {
    let mut printer = Printer { rest: format, values, ..Printer::default() };
    while let Some((text, rest)) = printer.rest.split_once_str("%") {
        meter.charge_steps(1)?;
        printer.out.push(text)?;
        printer.rest = rest;
        printer.write_directive(meter)?;
    }
    printer.out.push(printer.rest)?;
    if !printer.reordered && printer.next_value < values.len() {
        printer.write_unused_values(meter)?;
    }
    Ok(printer.out)
}

#[derive(Default)]
struct Printer<'a> {
    /// The part of the format string that has not been read yet.
    rest: &'a [u8],
    values: &'a [Value],
    /// The index of the value that the next verb or `*` takes.
    next_value: usize,
    /// Whether any directive has had an `[index]`. Unused values are then not reported.
    reordered: bool,
    /// Whether the current directive has an `[index]` that is malformed, misplaced or out of range.
    bad_index: bool,
    out: Buffer,
}

impl Printer<'_> {
    /// Consumes `byte` if it comes next, and returns whether it did.
    fn consume_if(&mut self, byte: u8) -> bool {
        let Some(rest) = self.rest.strip_prefix(&[byte]) else { return false };
        self.rest = rest;
        true
    }

    fn write_directive(&mut self, meter: &Meter) -> Result<()> {
        let mut format = self.read_format()?;
        let (verb, length) = bstr::decode_utf8(self.rest);
        self.rest = self.rest.get(length..).unwrap_or_default();
        format.verb = verb.unwrap_or(char::REPLACEMENT_CHARACTER);
        if format.verb == 'v' {
            format.field_names = format.plus;
            format.plus = false;
        }
        match self.values.get(self.next_value) {
            _ if length == 0 => self.out.push("%!(NOVERB)"),
            _ if format.verb == '%' => self.out.push("%"),
            _ if self.bad_index => self.out.push(format!("%!{}(BADINDEX)", format.verb)),
            None => self.out.push(format!("%!{}(MISSING)", format.verb)),
            Some(value) => {
                self.next_value += 1;
                format.write(value, &mut self.out, meter)
            }
        }
    }

    /// Reads everything between the `%` and the verb.
    ///
    /// An `[index]` chooses the value for the `*` or the verb that follows it. Before anything else it is
    /// misplaced.
    fn read_format(&mut self) -> Result<Format> {
        let mut format = self.read_flags();
        self.bad_index = false;
        let mut follows_index = self.read_index();
        if self.consume_if(b'*') {
            self.take_star_width(&mut format)?;
            follows_index = false;
        } else if let Some(width) = self.read_number() {
            format.width = width;
            self.bad_index |= follows_index;
        }
        // A dot at the very end of the format string is the verb.
        if let [b'.', after_dot @ ..] = self.rest
            && !after_dot.is_empty()
        {
            self.rest = after_dot;
            self.bad_index |= follows_index;
            follows_index = self.read_index();
            if self.consume_if(b'*') {
                self.take_star_precision(&mut format)?;
                follows_index = false;
            } else {
                format.precision = Some(self.read_number().unwrap_or(0));
            }
        }
        if !follows_index {
            self.read_index();
        }
        Ok(format)
    }

    fn read_flags(&mut self) -> Format {
        let flags = self.read_while(|byte| b"#0+- ".contains(byte));
        Format {
            sharp: flags.contains(&b'#'),
            zero: flags.contains(&b'0'),
            plus: flags.contains(&b'+'),
            minus: flags.contains(&b'-'),
            space: flags.contains(&b' '),
            ..Format::default()
        }
    }

    fn take_star_width(&mut self, format: &mut Format) -> Result<()> {
        let Some(width) = self.take_star_value() else { return self.out.push("%!(BADWIDTH)") };
        format.width = width.unsigned_abs() as usize;
        format.minus |= width < 0;
        Ok(())
    }

    fn take_star_precision(&mut self, format: &mut Format) -> Result<()> {
        format.precision = self.take_star_value().and_then(|precision| precision.try_into().ok());
        if format.precision.is_none() {
            self.out.push("%!(BADPREC)")?;
        }
        Ok(())
    }

    fn read_while(&mut self, belongs: fn(&u8) -> bool) -> &[u8] {
        let (run, rest) = self.rest.split_at(self.rest.iter().take_while(|byte| belongs(byte)).count());
        self.rest = rest;
        run
    }

    fn read_number(&mut self) -> Option<usize> {
        let digits = self.read_while(u8::is_ascii_digit).to_str().ok()?;
        if digits.is_empty() {
            return None;
        }
        match digits.parse::<usize>() {
            // Text that is wider than the limit on a value is refused anyway, so no more need be built.
            Ok(number) if number / 10 <= MAX_WIDTH => Some(number.min(MAX_VALUE_BYTES + 1)),
            _ => {
                // After a number this large, Go skips the rest of the format string.
                self.rest = b"";
                None
            }
        }
    }

    /// Takes the next value as the width or precision that a `*` asks for. Returns `None` if it is
    /// unsuitable.
    fn take_star_value(&mut self) -> Option<i64> {
        let value = self.values.get(self.next_value)?;
        self.next_value += 1;
        match value {
            Value::Int(number, _) if number.unsigned_abs() <= MAX_WIDTH as u64 => Some(*number),
            _ => None,
        }
    }

    /// Reads an `[index]`, and says whether there was one.
    fn read_index(&mut self) -> bool {
        if !self.consume_if(b'[') {
            return false;
        }
        self.reordered = true;
        // The search for `]` is bounded, or a format string full of `%[` would take quadratic time.
        let end = self.rest.iter().take(32).position(|&byte| byte == b']');
        let (inside, rest) = self.rest.split_at(end.map_or(0, |end| end + 1));
        self.rest = rest;
        let index = inside.to_str().ok().and_then(|inside| inside.strip_suffix(']')?.parse::<usize>().ok());
        match index {
            Some(index) if (1..=self.values.len()).contains(&index) => self.next_value = index - 1,
            _ => self.bad_index = true,
        }
        index.is_some()
    }

    fn write_unused_values(&mut self, meter: &Meter) -> Result<()> {
        for (position, value) in self.values.iter().skip(self.next_value).enumerate() {
            self.out.push(if position == 0 { "%!(EXTRA " } else { ", " })?;
            if !value.is_absent() {
                self.out.push([value.go_type(), "="].concat())?;
            }
            Format::new('v').write(value, &mut self.out, meter)?;
        }
        self.out.push(")")
    }
}
