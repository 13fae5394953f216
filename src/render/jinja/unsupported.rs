//! Refuses, when a template is compiled, the Jinja constructs that cannot work or would make minijinja panic.

use std::collections::BTreeSet;

use minijinja::machinery::{Instruction, Span};

use super::{FULL_ENVIRONMENT, advice};
use crate::render::Error;

/// `locals` are the names that the template gives a value, in sorted order.
pub fn check(instructions: &[(Instruction, Span)], locals: &[&str]) -> Result<(), Error> {
    check_jumps(instructions)?;
    check_printed_macros(instructions)?;
    for (instruction, span) in instructions {
        if let Some(cause) = reason_to_refuse(instruction, locals) {
            return Err(Error::new(Some(span.start_line.into()), cause));
        }
    }
    Ok(())
}

/// Refuses `{{ m }}` for a macro `m`, which minijinja would print as a map of the macro's properties.
fn check_printed_macros(instructions: &[(Instruction, Span)]) -> Result<(), Error> {
    let mut macros = BTreeSet::new();
    let mut variables = BTreeSet::new();
    for ((first, _), (second, _)) in instructions.iter().zip(instructions.iter().skip(1)) {
        match (first, second) {
            (Instruction::BuildMacro(..), Instruction::StoreLocal(name)) => macros.insert(*name),
            (_, Instruction::StoreLocal(name)) => variables.insert(*name),
            _ => continue,
        };
    }
    for pair in instructions.windows(2) {
        if let [(Instruction::Lookup(name), span), (Instruction::Emit, _)] = pair
            && macros.contains(name)
            && !variables.contains(name)
        {
            return Err(Error::new(
                Some(span.start_line.into()),
                advice::function_as_value(&format!("`{name}`")),
            ));
        }
    }
    Ok(())
}

/// Refuses a `break` or `continue` that skips the end of a block, which makes minijinja panic.
fn check_jumps(instructions: &[(Instruction, Span)]) -> Result<(), Error> {
    let depths = block_depths(instructions);
    for ((instruction, span), depth) in instructions.iter().zip(&depths) {
        let Instruction::Jump(target) = instruction else { continue };
        if depths.get(*target as usize) != Some(depth) {
            let cause = "`break` and `continue` cannot leave a `with`, `set` or `filter` block";
            return Err(Error::new(Some(span.start_line.into()), cause));
        }
    }
    Ok(())
}

/// The number of blocks that are open before each instruction, and then at the end of the program.
fn block_depths(instructions: &[(Instruction, Span)]) -> Vec<i32> {
    let mut depth = 0;
    let mut depths = vec![depth];
    for (instruction, _) in instructions {
        match instruction {
            Instruction::PushWith | Instruction::BeginCapture(_) | Instruction::PushAutoEscape => depth += 1,
            Instruction::PopFrame | Instruction::EndCapture | Instruction::PopAutoEscape => depth -= 1,
            _ => {}
        }
        depths.push(depth);
    }
    depths
}

fn reason_to_refuse(instruction: &Instruction, locals: &[&str]) -> Option<String> {
    let reason = match instruction {
        // A condition or a `default` would take a misspelt variable for one that is merely undefined.
        Instruction::Lookup(name) if locals.binary_search(name).is_err() => advice::misspelt_variable(name)?,
        Instruction::ApplyFilter(name, ..) if !exists("filter", name) => advice::unknown_filter(name),
        Instruction::PerformTest(name, ..) if !exists("test", name) => advice::unknown_test(name),
        Instruction::Include(_) | Instruction::LoadBlocks | Instruction::CallBlock(_) => {
            "a template stands alone: `include`, `import`, `extends` and `block` are not supported".into()
        }
        Instruction::UnpackLists(_) => "`*` before an argument is not supported".into(),
        Instruction::CallFunction("loop", _) => "`loop(...)` can only be printed, with no filter".into(),
        // minijinja divides by the number of arguments. The count of 1 here is only `loop` itself.
        Instruction::CallMethod("cycle", Some(1)) => "`loop.cycle` needs arguments".into(),
        // `loop.changed` stores its arguments unsealed, so `loop` could be made to contain itself.
        Instruction::CallMethod("changed", _) => {
            "`loop.changed` is not supported: use `loop.previtem`".into()
        }
        _ => return None,
    };
    Some(reason)
}

/// Asks minijinja's built-in test `is filter` or `is test`, according to `kind`, whether `name` exists.
fn exists(kind: &str, name: &str) -> bool {
    FULL_ENVIRONMENT.empty_state().perform_test(kind, &[name.into()]).unwrap_or(false)
}
