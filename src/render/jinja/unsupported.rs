//! Refuses, when a template is compiled, the Jinja constructs that cannot work or would make minijinja panic.

use minijinja::machinery::{Instruction, Span};

use super::FULL_ENVIRONMENT;
use crate::render::Error;

pub fn check(instructions: &[(Instruction, Span)]) -> Result<(), Error> {
    check_jumps(instructions)?;
    for (instruction, span) in instructions {
        if let Some(cause) = reason_to_refuse(instruction) {
            return Err(Error::new(Some(span.start_line.into()), cause));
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

fn reason_to_refuse(instruction: &Instruction) -> Option<String> {
    let reason = match instruction {
        Instruction::ApplyFilter(name, ..) if !exists("filter", name) => format!("unknown filter `{name}`"),
        Instruction::PerformTest(name, ..) if !exists("test", name) => format!("unknown test `{name}`"),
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
