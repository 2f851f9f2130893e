//! Markdown as rows.

use anstyle::Style;
use pulldown_cmark::{Alignment, CodeBlockKind, Event, HeadingLevel, Options, Parser, Tag, TagEnd};

use crate::highlight::highlight;
use crate::text::{Row, blank};
use crate::theme::{ACCENT, BOLD, DIM, PLAIN};

/// Nesting takes no more of a row than leaves this much.
const MIN_ROOM: usize = 12;
const MAX_DEPTH: usize = 16;

pub(crate) fn parser(text: &str) -> Parser<'_> {
    Parser::new_ext(text, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS)
}

#[derive(Default)]
struct Renderer {
    width: usize,
    rows: Vec<Row>,
    line: Row,
    styles: Vec<Style>,
    /// For each item or quote that is open: what stands before its next row, and before the later ones.
    margins: Vec<(Row, Row)>,
    lists: usize,
    /// The language of the code block that is open.
    code: Option<String>,
    link: Option<String>,
    table: Vec<Vec<Row>>,
    alignments: Vec<Alignment>,
}

impl Renderer {
    fn style(&self) -> Style {
        self.styles.last().copied().unwrap_or(PLAIN)
    }

    fn emit(&mut self, row: &Row, is_exact: bool) {
        let (mut first, mut rest) = (Row::default(), Row::default());
        for (next, later) in self.margins.iter_mut().take(MAX_DEPTH) {
            if first.width() + next.width() + MIN_ROOM <= self.width {
                (first, rest) = (first.join(next), rest.join(later));
            }
            next.clone_from(later);
        }
        self.rows.extend(row.wrapped(self.width, &first, &rest, is_exact));
    }

    fn end_line(&mut self) {
        let line = std::mem::take(&mut self.line);
        if !line.is_empty() {
            self.emit(&line, false);
        }
    }

    /// Lists stay tight, so that one looks the same whether it came whole or item by item.
    fn begin_block(&mut self) {
        self.end_line();
        if self.lists == 0
            && !self.rows.is_empty()
            && self.margins.last().is_none_or(|(next, later)| next == later)
        {
            self.emit(&Row::default(), false);
        }
    }

    fn start(&mut self, tag: Tag, source: &str) {
        let style = self.style();
        self.styles.push(match tag {
            Tag::Heading { level: HeadingLevel::H1, .. } => BOLD.underline(),
            Tag::Heading { .. } | Tag::Strong | Tag::TableHead => style.bold(),
            Tag::Emphasis => style.italic(),
            Tag::Strikethrough => style.strikethrough(),
            Tag::Link { .. } => style.underline(),
            _ => style,
        });
        match tag {
            Tag::Paragraph | Tag::Heading { .. } | Tag::HtmlBlock => self.begin_block(),
            Tag::Table(alignments) => {
                self.begin_block();
                self.alignments = alignments;
            }
            Tag::List(_) => {
                self.begin_block();
                self.lists += 1;
            }
            Tag::Item => {
                self.end_line();
                let number: String = source.trim_start().chars().take_while(char::is_ascii_digit).collect();
                let mark =
                    Row::of(PLAIN, &if number.is_empty() { "• ".into() } else { format!("{number}. ") });
                self.margins.push((mark.clone(), blank(mark.width())));
            }
            Tag::BlockQuote(_) => {
                self.begin_block();
                self.margins.push((Row::of(DIM.italic(), "│ "), Row::of(DIM, "│ ")));
            }
            Tag::CodeBlock(kind) => {
                self.begin_block();
                let info = if let CodeBlockKind::Fenced(info) = &kind {
                    info.split([' ', ',']).next()
                } else {
                    None
                };
                self.code = Some(info.unwrap_or_default().into());
            }
            Tag::TableHead | Tag::TableRow => self.table.push(Vec::new()),
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                self.link = Some(dest_url.into_string())
            }
            _ => {}
        }
    }

    fn end(&mut self, tag: TagEnd) {
        self.styles.pop();
        match tag {
            TagEnd::Item | TagEnd::BlockQuote(_) => {
                self.end_line();
                self.margins.pop();
            }
            TagEnd::List(_) => self.lists -= 1,
            TagEnd::CodeBlock => self.code = None,
            TagEnd::TableCell => {
                if let Some(row) = self.table.last_mut() {
                    row.push(std::mem::take(&mut self.line));
                }
            }
            TagEnd::Table => self.lay_table(),
            // Where a link leads always shows.
            TagEnd::Link | TagEnd::Image => {
                if let Some(url) = self.link.take().filter(|url| !self.line.plain().ends_with(url)) {
                    self.line.push(DIM, &format!(" ({url})"));
                }
            }
            _ => {}
        }
    }

    fn lay_table(&mut self) {
        let table = std::mem::take(&mut self.table);
        let count = table.first().map_or(0, Vec::len);
        let room = self.width.saturating_sub(
            self.margins.iter().map(|it| it.1.width()).sum::<usize>() + 3 * count.saturating_sub(1),
        );
        let wanted: Vec<usize> = (0..count)
            .map(|at| table.iter().filter_map(|row| row.get(at)).map(Row::width).max().unwrap_or(0))
            .collect();
        let Some(most) =
            (6..=room).rev().find(|most| wanted.iter().map(|it| it.min(most)).sum::<usize>() <= room)
        else {
            // There is no room for columns, so each row becomes a few lines.
            for row in &table[1.min(table.len())..] {
                row.iter()
                    .zip(&table[0])
                    .for_each(|(cell, name)| self.emit(&name.clone().and(DIM, ": ").join(cell), false));
                self.emit(&Row::of(DIM, "──"), false);
            }
            return;
        };
        let widths: Vec<usize> = wanted.iter().map(|it| most.min(*it)).collect();
        for (index, row) in table.iter().enumerate() {
            let cells: Vec<Vec<Row>> =
                row.iter().zip(&widths).map(|(cell, width)| cell.hung(*width, &Row::default())).collect();
            for level in 0..cells.iter().map(Vec::len).max().unwrap_or(0) {
                let parts =
                    cells.iter().zip(&widths).zip(&self.alignments).map(|((cell, width), alignment)| {
                        let line = cell.get(level).cloned().unwrap_or_default();
                        let free = width.saturating_sub(line.width());
                        let before = match alignment {
                            Alignment::Right => free,
                            Alignment::Center => free / 2,
                            Alignment::Left | Alignment::None => 0,
                        };
                        blank(before).join(&line).padded(PLAIN, *width)
                    });
                let line = parts.reduce(|all, part| all.and(DIM, " │ ").join(&part)).unwrap_or_default();
                self.emit(&line, true);
            }
            if index == 0 {
                self.emit(
                    &Row::of(DIM, &widths.iter().map(|it| "─".repeat(*it)).collect::<Vec<_>>().join("─┼─")),
                    true,
                );
            }
        }
    }
}

pub fn render(text: &str, width: usize) -> Vec<Row> {
    let mut out = Renderer { width, ..Renderer::default() };
    for (event, range) in parser(text).into_offset_iter() {
        match event {
            Event::Start(tag) => out.start(tag, &text[range]),
            Event::End(tag) => out.end(tag),
            Event::Text(code) if let Some(language) = out.code.clone() => {
                code.lines().for_each(|line| out.emit(&blank(2).join(&highlight(&language, line)), true))
            }
            Event::Html(text) => text.lines().for_each(|line| out.emit(&Row::of(PLAIN, line), true)),
            // It is how a cell gets a second line.
            Event::InlineHtml(tag) if !out.table.is_empty() && tag.starts_with("<br") => {
                out.line.push(PLAIN, " ")
            }
            Event::Text(text) | Event::InlineHtml(text) => out.line.push(out.style(), &text),
            Event::Code(text) => out.line.push(out.style().fg_color(ACCENT.get_fg_color()), &text),
            Event::SoftBreak | Event::HardBreak => out.end_line(),
            Event::TaskListMarker(is_done) => out.line.push(PLAIN, if is_done { "☒ " } else { "☐ " }),
            Event::Rule => {
                out.begin_block();
                out.emit(&Row::of(DIM, &"─".repeat(width.min(MIN_ROOM))), true);
            }
            _ => {}
        }
    }
    out.end_line();
    out.rows
}
