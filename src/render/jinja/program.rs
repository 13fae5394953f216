//! Compiles a Jinja template to minijinja's instructions, and inserts calls to our `hooks` among them.

use minijinja::machinery::{CodeGenerator, Instruction, Instructions, Span, parse};
use minijinja::syntax::SyntaxConfig;

use super::{hooks, nesting, to_render_error, unsupported};
use crate::render::{Budget, Error};

const TEMPLATE_NAME: &str = "template";

pub struct Program<'s> {
    /// A plain slice is kept because minijinja's `Instructions` reserves 12 KiB however short the
    /// template is.
    instructions: Box<[(Instruction<'s>, Span)]>,
    pub print_sites: Vec<PrintSite<'s>>,
    /// The names of the variables and functions that the template mentions.
    pub names: Vec<&'s str>,
}

/// A place in the template that prints.
pub struct PrintSite<'s> {
    /// The author's text, which is empty if the site prints an expression.
    pub text: &'s str,
    pub line: usize,
}

impl<'s> Program<'s> {
    pub fn compile(source: &'s str) -> Result<Self, Error> {
        let original = generate_instructions(source)?;
        unsupported::check(&original)?;
        let names = mentioned_names(&original);
        let is_captured = find_captured(&original);

        let mut instructions = Vec::new();
        let mut print_sites = Vec::new();
        // This maps the index of each original instruction, and of the program's end, to its new index.
        let mut new_indexes = Vec::new();
        for ((instruction, span), is_captured) in original.into_iter().zip(is_captured) {
            let line = span.start_line.into();
            let next_site = print_sites.len();
            let replacement = match instruction {
                Instruction::EmitRaw(text) if !is_captured => {
                    print_sites.push(PrintSite { text, line });
                    call_print_hook(hooks::PRINT_TEXT, 1, next_site)
                }
                Instruction::Emit if !is_captured => {
                    print_sites.push(PrintSite { text: "", line });
                    call_print_hook(hooks::PRINT_VALUE, 2, next_site)
                }
                other => with_hooks(other),
            };
            new_indexes.push(instructions.len() as u32);
            instructions.extend(replacement.into_iter().map(|instruction| (instruction, span)));
        }
        new_indexes.push(instructions.len() as u32);
        retarget_jumps(&mut instructions, &new_indexes);

        print_sites.shrink_to_fit();
        Ok(Self { instructions: instructions.into(), print_sites, names })
    }

    pub fn len(&self) -> usize {
        self.instructions.len()
    }

    /// The instructions as minijinja runs them.
    pub fn instructions(&self, source: &'s str) -> Instructions<'s> {
        let mut instructions = Instructions::new(TEMPLATE_NAME, source);
        for (instruction, span) in &self.instructions {
            instructions.add_with_span(instruction.clone(), *span);
        }
        instructions
    }
}

/// Compiles `source` to minijinja's own instructions, each with its position in the source.
fn generate_instructions(source: &str) -> Result<Vec<(Instruction<'_>, Span)>, Error> {
    let convert_error = |error| to_render_error(&error, Budget::Full);
    // Without the trailing newline, a block scalar at the end of the template would lose its last line break.
    let config = SyntaxConfig::builder().keep_trailing_newline(true).build().map_err(convert_error)?;
    nesting::check(source, &config)?;
    let syntax_tree = parse(source, TEMPLATE_NAME, config).map_err(convert_error)?;
    let mut generator = CodeGenerator::new(TEMPLATE_NAME, source);
    generator.compile_stmt(&syntax_tree);
    let (instructions, _) = generator.finish();

    let mut located = Vec::new();
    for index in 0.. {
        let Some(instruction) = instructions.get(index) else { break };
        let start_line = instructions.get_line(index).unwrap_or(1) as u16;
        let span = instructions.get_span(index).unwrap_or(Span { start_line, ..Span::default() });
        located.push((instruction.clone(), span));
    }
    Ok(located)
}

fn mentioned_names<'s>(instructions: &[(Instruction<'s>, Span)]) -> Vec<&'s str> {
    let mut names = Vec::new();
    for (instruction, _) in instructions {
        if let Instruction::Lookup(name) | Instruction::CallFunction(name, _) = instruction {
            names.push(*name);
        }
    }
    names.sort_unstable();
    names.dedup();
    names.shrink_to_fit();
    names
}

/// For each instruction, whether it is in a macro, a `set` block or a `filter` block. minijinja captures what
/// those print as a string, so their printing must not go to the template's output.
fn find_captured(instructions: &[(Instruction, Span)]) -> Vec<bool> {
    let mut captured = vec![false; instructions.len()];
    let mut starts = Vec::new();
    for (index, (instruction, _)) in instructions.iter().enumerate() {
        let body = match instruction {
            Instruction::BeginCapture(_) => {
                starts.push(index);
                continue;
            }
            Instruction::EndCapture => starts.pop().unwrap_or(index)..index,
            Instruction::BuildMacro(_, start, _) => *start as usize..index,
            _ => continue,
        };
        if let Some(body) = captured.get_mut(body) {
            body.fill(true);
        }
    }
    captured
}

/// Surrounds `instruction` with the hooks that prepare its operands or check its result.
///
/// A hook works on the top of minijinja's stack. `Swap, hook, Swap` applies it to the operand below the top.
fn with_hooks(instruction: Instruction<'_>) -> Vec<Instruction<'_>> {
    use Instruction::*;
    match instruction {
        BuildList(_) | BuildTuple(_) | BuildMap(_) | Add | Mul => {
            vec![instruction, call_hook(hooks::SEAL, 1)]
        }
        Slice => vec![call_hook(hooks::SLICE_STEP, 1), instruction, call_hook(hooks::SEAL, 1)],
        SetAttr(_) => vec![Swap, call_hook(hooks::SEAL, 1), Swap, instruction],
        Lt | Lte | Gt | Gte | CompareAndPreserve(_) => vec![call_hook(hooks::READ_OPERAND, 1), instruction],
        Eq | Ne => {
            vec![
                Swap,
                call_hook(hooks::UNDEFINED_TO_NONE, 1),
                Swap,
                call_hook(hooks::UNDEFINED_TO_NONE, 1),
                call_hook(hooks::READ_OPERAND, 1),
                instruction,
            ]
        }
        In => vec![
            Swap,
            call_hook(hooks::UNDEFINED_TO_NONE, 1),
            Swap,
            call_hook(hooks::READ_CONTAINER, 1),
            instruction,
        ],
        StringConcat => vec![
            Swap,
            call_hook(hooks::LOWER_CASE_BOOLEAN, 1),
            Swap,
            call_hook(hooks::LOWER_CASE_BOOLEAN, 1),
            instruction,
        ],
        ApplyFilter(name, Some(count), _) => {
            vec![LoadConst(name.into()), call_hook(hooks::CALL_FILTER, count + 1)]
        }
        PerformTest(name, Some(count), _) => {
            vec![LoadConst(name.into()), call_hook(hooks::CALL_TEST, count + 1)]
        }
        _ => vec![instruction],
    }
}

fn call_hook(filter: &'static str, arguments: u16) -> Instruction<'static> {
    // The last field is a slot in minijinja's cache of filters, and `u8::MAX` means no slot.
    Instruction::ApplyFilter(filter, Some(arguments), u8::MAX)
}

/// Passes the print site's index to `hook` as the last of its `arguments`, and drops the hook's result.
fn call_print_hook(hook: &'static str, arguments: u16, site: usize) -> Vec<Instruction<'static>> {
    vec![Instruction::LoadConst(site.into()), call_hook(hook, arguments), Instruction::DiscardTop]
}

/// Inserting instructions moves the others, so every jump has to be pointed at its target's new index.
fn retarget_jumps(instructions: &mut [(Instruction, Span)], new_indexes: &[u32]) {
    for (instruction, _) in instructions {
        if let Some(target) = jump_target(instruction) {
            *target = new_indexes.get(*target as usize).copied().unwrap_or(u32::MAX);
        }
    }
}

fn jump_target<'i>(instruction: &'i mut Instruction) -> Option<&'i mut u32> {
    match instruction {
        Instruction::Jump(target)
        | Instruction::JumpIfFalse(target)
        | Instruction::JumpIfFalseOrPop(target)
        | Instruction::JumpIfTrueOrPop(target)
        | Instruction::Iterate(target)
        | Instruction::BuildMacro(_, target, _) => Some(target),
        _ => None,
    }
}
