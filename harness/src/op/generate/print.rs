//! Writes a kernel in a device's language, declaring only what it uses.

use super::syntax::{Block, COUNTERS, Expr, Kernel, Operator, PRIVATE_LENGTH, Place, Statement, VARIABLES};
use crate::language::Dialect;

pub fn source(kernel: &Kernel, entry: &str, dialect: &Dialect) -> String {
    let Dialect { kernel: qualifier, global, .. } = dialect;
    let mut printer = Printer { kernel, dialect, text: String::new() };
    printer.line(0, &format!("{qualifier} void {entry}({global}int *o, {global}const int *a) {{"));
    printer.declarations();
    printer.block(1, &kernel.body);
    printer.line(0, "}");
    printer.text
}

struct Printer<'a> {
    kernel: &'a Kernel,
    dialect: &'a Dialect,
    text: String,
}

impl Printer<'_> {
    fn line(&mut self, depth: usize, line: &str) {
        self.text += &format!("{}{line}\n", "  ".repeat(depth));
    }

    fn declarations(&mut self) {
        let kernel = self.kernel;
        let dialect = self.dialect;
        if kernel.mentions(|expr| matches!(expr, Expr::Read(Place::Shared(_)))) {
            self.line(1, &format!("{} int s[{}];", dialect.local, kernel.group_size));
        }
        let mut names = vec![format!("t = {}", dialect.local_id)];
        if kernel.groups > 1 {
            names.push(format!("g = {}", dialect.global_id));
        }
        if kernel.mentions(|expr| *expr == Expr::Group) {
            names.push(format!("w = {}", dialect.group_id));
        }
        for (index, name) in VARIABLES.iter().enumerate() {
            if kernel.mentions(|expr| *expr == Expr::Read(Place::Variable(index))) {
                names.push(format!("{name} = 0"));
            }
        }
        if kernel.mentions(|expr| matches!(expr, Expr::Read(Place::Private(_)))) {
            names.push(format!("p[{PRIVATE_LENGTH}] = {{0}}"));
        }
        self.line(1, &format!("int {};", names.join(", ")));
    }

    fn block(&mut self, depth: usize, block: &Block) {
        for statement in block {
            self.statement(depth, statement);
        }
    }

    fn statement(&mut self, depth: usize, statement: &Statement) {
        match statement {
            Statement::If(condition, then, otherwise) => {
                let head = format!("if ({})", self.expr(condition));
                if otherwise.is_empty() {
                    return self.headed(depth, &head, then);
                }
                self.line(depth, &format!("{head} {{"));
                self.block(depth + 1, then);
                self.line(depth, "} else {");
                self.block(depth + 1, otherwise);
                self.line(depth, "}");
            }
            Statement::For(header, body) => {
                let counter = COUNTERS[header.counter];
                let start = self.expr(&header.start);
                let limit = self.operand(&header.limit);
                let step = header.step;
                let head = format!("for (int {counter} = {start}; {counter} < {limit}; {counter} += {step})");
                self.headed(depth, &head, body);
            }
            Statement::Switch(selector, arms) => {
                self.line(depth, &format!("switch ({}) {{", self.expr(selector)));
                for (label, arm) in arms.iter().enumerate() {
                    if let Some(line) = self.one_line(arm) {
                        self.line(depth + 1, &format!("case {label}: {line}"));
                    } else {
                        self.line(depth + 1, &format!("case {label}:"));
                        self.block(depth + 2, arm);
                    }
                }
                self.line(depth, "}");
            }
            simple => self.line(depth, &self.simple(simple).unwrap_or_default()),
        }
    }

    fn headed(&mut self, depth: usize, head: &str, body: &Block) {
        match self.one_line(body) {
            Some(line) if body.len() < 2 => return self.line(depth, &format!("{head} {line}")),
            Some(line) => return self.line(depth, &format!("{head} {{ {line} }}")),
            None => {}
        }
        self.line(depth, &format!("{head} {{"));
        self.block(depth + 1, body);
        self.line(depth, "}");
    }

    /// The block on one line, unless it nests.
    fn one_line(&self, block: &Block) -> Option<String> {
        let statements: Vec<_> = block.iter().map(|statement| self.simple(statement)).collect::<Option<_>>()?;
        Some(if statements.is_empty() { "{}".into() } else { statements.join(" ") })
    }

    fn simple(&self, statement: &Statement) -> Option<String> {
        Some(match statement {
            Statement::Assign(place, operator, value) => {
                format!("{} {}= {};", self.place(place), operator.map_or("", Operator::symbol), self.expr(value))
            }
            Statement::Barrier => self.dialect.barrier.into(),
            Statement::Break => "break;".into(),
            Statement::Continue => "continue;".into(),
            Statement::Return => "return;".into(),
            Statement::If(..) | Statement::For(..) | Statement::Switch(..) => return None,
        })
    }

    fn place(&self, place: &Place) -> String {
        match place {
            Place::Output if self.kernel.groups > 1 => "o[g]".into(),
            Place::Output => "o[t]".into(),
            Place::Variable(index) => VARIABLES[*index].into(),
            Place::Private(index) => format!("p[{}]", self.expr(index)),
            Place::Shared(index) => format!("s[{}]", self.expr(index)),
        }
    }

    fn expr(&self, expr: &Expr) -> String {
        match expr {
            Expr::Constant(value) => value.to_string(),
            Expr::Item => "t".into(),
            Expr::Group => "w".into(),
            Expr::GroupSize => self.kernel.group_size.to_string(),
            Expr::Input(index) => format!("a[{index}]"),
            Expr::Counter(index) => COUNTERS[*index].into(),
            Expr::Read(place) => self.place(place),
            Expr::Binary(operator, left, right) => {
                format!("{} {} {}", self.operand(left), operator.symbol(), self.operand(right))
            }
        }
    }

    fn operand(&self, expr: &Expr) -> String {
        match expr {
            Expr::Binary(..) => format!("({})", self.expr(expr)),
            _ => self.expr(expr),
        }
    }
}
