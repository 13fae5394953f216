//! A report's rows as a table for people, and as CSV for spreadsheets.

use std::io::{self, Write};

use anyhow::Result;

use super::{Figures, Row};
use crate::cli::screen::{DIM, PLAIN, Page, paint};
use crate::quantity::Quantity;
use crate::text::escape_controls;

const COLUMNS: [&str; 10] =
    ["team", "namespace", "config", "parameter", "asked", "granted", "quota", "resource", "hard", "used"];

/// A cell's text, and whether it is meant to be an amount.
type Cell<'a> = (&'a str, bool);

fn cells(Row { team, namespace, config, figures }: &Row) -> Vec<Cell<'_>> {
    let mut cells: Vec<Cell> = vec![(team, false), (namespace, false), (config, false)];
    match figures {
        Figures::Parameter { parameter, asked, granted, is_amount } => {
            cells.extend([(parameter.as_str(), false), (asked, *is_amount), (granted, *is_amount)]);
            cells.extend([("", false); 4]);
        }
        Figures::Quota { quota, resource, hard, used } => {
            cells.extend([("", false); 3]);
            cells.extend([
                (quota.as_str(), false),
                (resource, false),
                (hard, true),
                (used.as_deref().unwrap_or_default(), true),
            ]);
        }
    }
    cells
}

pub fn table(rows: &[Row]) -> Result<Page> {
    let mut lines = vec![COLUMNS.map(|column| paint(DIM, column.to_uppercase())).to_vec()];
    lines.extend(rows.iter().map(|row| cells(row).into_iter().map(|(text, _)| paint(PLAIN, text)).collect()));
    let mut page = Page::default();
    page.table("", &lines)?;
    Ok(page)
}

pub fn print_csv(rows: &[Row]) -> Result<()> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(COLUMNS)?;
    for row in rows {
        writer.write_record(cells(row).into_iter().map(csv_cell))?;
    }
    Ok(io::stdout().write_all(&writer.into_inner()?)?)
}

/// A spreadsheet runs a cell that begins with one of four signs, unless an apostrophe comes first. Where the list
/// separator is a semicolon, it also begins a new cell after each of those, and at each line.
fn csv_cell((text, is_amount): Cell) -> String {
    if is_amount && let Ok(amount) = text.trim().parse::<Quantity>() {
        return amount.to_plain_number();
    }
    let defuse = |part: &str| {
        let is_formula = part
            .trim_start_matches(|c: char| c.is_whitespace() || c == '"')
            .starts_with(['=', '+', '-', '@']);
        if is_formula { format!("'{part}") } else { part.to_owned() }
    };
    let line = |line: &str| escape_controls(line).split(';').map(defuse).collect::<Vec<_>>().join(";");
    text.split('\n').map(line).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amounts_are_plain_numbers_and_no_text_is_a_formula() {
        for (text, is_amount, cell) in [
            ("500m", true, "0.5"),
            ("8Gi", true, "8589934592"),
            ("-10", true, "-10"),
            ("0", true, "0"),
            ("=1+1", true, "'=1+1"),
            ("500m", false, "500m"),
            (" @SUM(A1)", false, "' @SUM(A1)"),
            ("a;=b\n-c", false, "a;'=b\n'-c"),
            ("\t=a", false, "\\u0009=a"),
        ] {
            assert_eq!(csv_cell((text, is_amount)), cell);
        }
    }
}
