//! The oracle: runs a kernel on the host, and refuses one whose result C leaves undefined.
//!
//! A work-group moves in lockstep under a mask of active work-items. Without races every
//! schedule gives the same result, so this one stands for them all.

use super::syntax::{
    Block, COUNTERS, Expr, Kernel, Loop, Operator, PRIVATE_LENGTH, Place, Statement, VARIABLES, jumps_are_enclosed,
};

const STEP_LIMIT: u32 = 4000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Undefined {
    Arithmetic,
    OutOfBounds,
    Uninitialised,
    Race,
    DivergentBarrier,
    StrayJump,
    TooLong,
}

/// A well-defined kernel, and its output buffer once it has run.
#[derive(Clone, Debug)]
pub struct Solved {
    pub kernel: Kernel,
    pub output: Vec<i32>,
}

impl Solved {
    pub fn new(kernel: Kernel) -> Result<Self, Undefined> {
        interpret(&kernel).map(|output| Self { kernel, output })
    }
}

fn interpret(kernel: &Kernel) -> Result<Vec<i32>, Undefined> {
    if !jumps_are_enclosed(&kernel.body, false, false) {
        return Err(Undefined::StrayJump);
    }
    let mut output = Vec::with_capacity(kernel.items());
    for index in 0..kernel.groups {
        let mut group = Group {
            kernel,
            index,
            items: vec![Item::default(); kernel.group_size],
            shared: vec![Cell::default(); kernel.group_size],
            steps: 0,
        };
        group.block(&kernel.body, group.everyone(), &mut Jumps::default())?;
        output.extend(group.items.iter().map(|item| item.output));
    }
    Ok(output)
}

/// A set of work-items, one bit each.
type Mask = u64;

fn members(mask: Mask) -> impl Iterator<Item = usize> {
    (0..64 - mask.leading_zeros() as usize).filter(move |item| mask >> item & 1 == 1)
}

#[derive(Clone, Default)]
struct Item {
    output: i32,
    variables: [i32; VARIABLES.len()],
    counters: [i32; COUNTERS.len()],
    private: [i32; PRIVATE_LENGTH],
}

/// An element of local memory, and who has touched it since the last barrier.
#[derive(Clone, Default)]
struct Cell {
    value: Option<i32>,
    readers: Mask,
    writers: Mask,
}

/// The work-items that wait at the end of the nearest loop or switch.
#[derive(Default)]
struct Jumps {
    broke: Mask,
    continued: Mask,
}

struct Group<'a> {
    kernel: &'a Kernel,
    index: usize,
    items: Vec<Item>,
    shared: Vec<Cell>,
    steps: u32,
}

impl Group<'_> {
    fn everyone(&self) -> Mask {
        Mask::MAX >> (64 - self.items.len())
    }

    fn step(&mut self) -> Result<(), Undefined> {
        self.steps += 1;
        if self.steps > STEP_LIMIT { Err(Undefined::TooLong) } else { Ok(()) }
    }

    /// Returns the work-items that reach the block's end.
    fn block(&mut self, block: &Block, mut active: Mask, jumps: &mut Jumps) -> Result<Mask, Undefined> {
        for statement in block {
            if active == 0 {
                break;
            }
            self.step()?;
            active = self.statement(statement, active, jumps)?;
        }
        Ok(active)
    }

    fn statement(&mut self, statement: &Statement, active: Mask, jumps: &mut Jumps) -> Result<Mask, Undefined> {
        match statement {
            Statement::Assign(place, operator, value) => {
                for item in members(active) {
                    let mut value = self.evaluate(value, item)?;
                    if let Some(operator) = operator {
                        value = apply(*operator, self.read(place, item)?, value)?;
                    }
                    self.write(place, item, value)?;
                }
                Ok(active)
            }
            Statement::If(condition, then, otherwise) => {
                let taken = self.select(condition, active, |value| value != 0)?;
                Ok(self.block(then, taken, jumps)? | self.block(otherwise, active & !taken, jumps)?)
            }
            Statement::For(header, body) => self.repeat(header, body, active),
            Statement::Switch(selector, arms) => self.switch(selector, arms, active, jumps),
            Statement::Barrier if active != self.everyone() => Err(Undefined::DivergentBarrier),
            Statement::Barrier => {
                for cell in &mut self.shared {
                    cell.readers = 0;
                    cell.writers = 0;
                }
                Ok(active)
            }
            Statement::Break => {
                jumps.broke |= active;
                Ok(0)
            }
            Statement::Continue => {
                jumps.continued |= active;
                Ok(0)
            }
            Statement::Return => Ok(0),
        }
    }

    fn repeat(&mut self, header: &Loop, body: &Block, mut active: Mask) -> Result<Mask, Undefined> {
        for item in members(active) {
            self.items[item].counters[header.counter] = self.evaluate(&header.start, item)?;
        }
        let condition = Expr::binary(Operator::Less, Expr::Counter(header.counter), header.limit.clone());
        let mut finished = 0;
        while active != 0 {
            self.step()?;
            let entering = self.select(&condition, active, |value| value != 0)?;
            let mut jumps = Jumps::default();
            let through = self.block(body, entering, &mut jumps)?;
            finished |= active & !entering | jumps.broke;
            active = through | jumps.continued;
            for item in members(active) {
                let counter = &mut self.items[item].counters[header.counter];
                *counter = apply(Operator::Add, *counter, header.step)?;
            }
        }
        Ok(finished)
    }

    fn switch(&mut self, selector: &Expr, arms: &[Block], active: Mask, outer: &mut Jumps) -> Result<Mask, Undefined> {
        let entries = (0..arms.len() as i32)
            .map(|label| self.select(selector, active, |value| value == label))
            .collect::<Result<Vec<_>, _>>()?;
        let mut unmatched = active;
        let mut falling = 0;
        let mut jumps = Jumps::default();
        for (arm, entering) in arms.iter().zip(entries) {
            unmatched &= !entering;
            falling = self.block(arm, falling | entering, &mut jumps)?;
        }
        outer.continued |= jumps.continued;
        Ok(unmatched | falling | jumps.broke)
    }

    fn select(&mut self, expr: &Expr, active: Mask, keep: impl Fn(i32) -> bool) -> Result<Mask, Undefined> {
        members(active).try_fold(0, |kept, item| Ok(kept | Mask::from(keep(self.evaluate(expr, item)?)) << item))
    }

    /// Both sides of `&&` and `||` are evaluated, which can only refuse more kernels.
    fn evaluate(&mut self, expr: &Expr, item: usize) -> Result<i32, Undefined> {
        Ok(match expr {
            Expr::Constant(value) => *value,
            Expr::Item => item as i32,
            Expr::Group => self.index as i32,
            Expr::GroupSize => self.items.len() as i32,
            Expr::Input(index) => *self.kernel.inputs.get(*index).ok_or(Undefined::OutOfBounds)?,
            Expr::Counter(counter) => self.items[item].counters[*counter],
            Expr::Read(place) => self.read(place, item)?,
            Expr::Binary(operator, left, right) => {
                apply(*operator, self.evaluate(left, item)?, self.evaluate(right, item)?)?
            }
        })
    }

    fn index(&mut self, index: &Expr, item: usize, length: usize) -> Result<usize, Undefined> {
        let index = usize::try_from(self.evaluate(index, item)?).ok();
        index.filter(|&index| index < length).ok_or(Undefined::OutOfBounds)
    }

    fn read(&mut self, place: &Place, item: usize) -> Result<i32, Undefined> {
        match place {
            Place::Output => Ok(self.items[item].output),
            Place::Variable(variable) => Ok(self.items[item].variables[*variable]),
            Place::Private(index) => {
                let index = self.index(index, item, PRIVATE_LENGTH)?;
                Ok(self.items[item].private[index])
            }
            Place::Shared(index) => {
                let index = self.index(index, item, self.shared.len())?;
                let cell = &mut self.shared[index];
                if cell.writers & !(1 << item) != 0 {
                    return Err(Undefined::Race);
                }
                cell.readers |= 1 << item;
                cell.value.ok_or(Undefined::Uninitialised)
            }
        }
    }

    fn write(&mut self, place: &Place, item: usize, value: i32) -> Result<(), Undefined> {
        match place {
            Place::Output => self.items[item].output = value,
            Place::Variable(variable) => self.items[item].variables[*variable] = value,
            Place::Private(index) => {
                let index = self.index(index, item, PRIVATE_LENGTH)?;
                self.items[item].private[index] = value;
            }
            Place::Shared(index) => {
                let index = self.index(index, item, self.shared.len())?;
                let cell = &mut self.shared[index];
                if (cell.readers | cell.writers) & !(1 << item) != 0 {
                    return Err(Undefined::Race);
                }
                cell.writers |= 1 << item;
                cell.value = Some(value);
            }
        }
        Ok(())
    }
}

fn apply(operator: Operator, left: i32, right: i32) -> Result<i32, Undefined> {
    operator.apply(left, right).ok_or(Undefined::Arithmetic)
}
