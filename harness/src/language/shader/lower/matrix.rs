//! `sub_group_multiply_add`: one multiply-add of cooperative matrices, from buffers to a buffer.

use spirv::CooperativeMatrixLayout::{ColumnMajorKHR, RowMajorKHR};
use spirv::CooperativeMatrixUse::{MatrixAKHR, MatrixAccumulatorKHR, MatrixBKHR};
use spirv::{Capability, CooperativeMatrixOperands as Flags, CooperativeMatrixUse, Op, Scope};

use super::builtin::no_such;
use super::place::{Place, Root, pointee};
use super::{Lowering, Value};
use crate::language::shader::Result;
use crate::language::shader::module::Id;
use crate::language::shader::syntax::Expr;
use crate::language::shader::types::Type;
use crate::math::mma::{Form, Instruction, Operand};
use crate::tensor::ElementType;

/// Cooperative matrices need full subgroups, and Vulkan allows none larger than this.
const LARGEST_SUBGROUP: u32 = 128;

impl Lowering<'_> {
    /// The arguments are pointers to D, A, B and C, and then the constants m, n, k and whether sums are clamped.
    /// All four are dense, and all but B hold rows.
    pub(super) fn multiply_add(&mut self, name: &str, arguments: &[Expr], values: &[Value]) -> Result<Value> {
        let [d, a, b, c, ..] = values else { return Err(no_such(name)) };
        let [_, _, _, _, m, n, k, saturates] = arguments else { return Err(no_such(name)) };
        let [d, a, b, c] = [pointee(d)?, pointee(a)?, pointee(b)?, pointee(c)?];
        let element = |place: &Place| match (&place.root, &place.of) {
            (Root::Buffer(_), Type::Number(element, 1)) if c.of == d.of => Ok(*element),
            _ => Err(no_such(name)),
        };
        let side = |side: &Expr| usize::try_from(side.constant()?).map_err(|_| no_such(name));
        let form = Form {
            instruction: Instruction::Cooperative,
            m: side(m)?,
            n: side(n)?,
            k: side(k)?,
            a: Operand(element(&a)?),
            b: Operand(element(&b)?),
            sum: element(&c).and(element(&d))?,
            saturates: saturates.constant()? != 0,
        };
        if !form.exists() {
            return Err(no_such(name));
        } else if !self.target.claims.contains(&form.to_string()) {
            return Err(format!("the device does not claim {form}; add that to `requires`"));
        } else if !self.target.group[0].is_multiple_of(LARGEST_SUBGROUP) {
            return Err(format!("`{name}` needs groups whose width is a multiple of {LARGEST_SUBGROUP}"));
        }
        self.module.require(Capability::CooperativeMatrixKHR);
        self.module.require(Capability::VulkanMemoryModel);

        let [m, n, k] = [form.m, form.n, form.k].map(|side| side as u32);
        let sums = self.matrix_type(form.sum, [m, n], MatrixAccumulatorKHR);
        let loads = [
            (&a, self.matrix_type(form.a.0, [m, k], MatrixAKHR), RowMajorKHR, k),
            (&b, self.matrix_type(form.b.0, [k, n], MatrixBKHR), ColumnMajorKHR, k),
            (&c, sums, RowMajorKHR, n),
        ];
        let mut operands = Vec::new();
        for (place, of, layout, stride) in loads {
            let from = [self.reach(place)?, self.module.uint(layout as u32), self.module.uint(stride)];
            operands.push(self.instruction(Op::CooperativeMatrixLoadKHR, of, &from));
        }
        operands.push(flags(&form).bits());
        let result = self.instruction(Op::CooperativeMatrixMulAddKHR, sums, &operands);
        let to = [self.reach(&d)?, result, self.module.uint(RowMajorKHR as u32), self.module.uint(n)];
        self.perform(Op::CooperativeMatrixStoreKHR, &to);
        Ok(Value::new(&Type::Void, 0))
    }

    fn matrix_type(&mut self, element: ElementType, [rows, columns]: [u32; 2], role: CooperativeMatrixUse) -> Id {
        let mut component = self.module.scalar(element);
        // Unlike other integers, these are matched with the device's forms by their sign too.
        if is_signed_integer(element) {
            component = self.module.declare(Op::TypeInt, &[element.bits(), 1]);
        }
        let [scope, rows, columns, role] =
            [Scope::Subgroup as u32, rows, columns, role as u32].map(|number| self.module.uint(number));
        self.module.declare(Op::TypeCooperativeMatrixKHR, &[component, scope, rows, columns, role])
    }
}

fn is_signed_integer(element: ElementType) -> bool {
    element.is_signed() && !element.is_float()
}

fn flags(form: &Form) -> Flags {
    let mut flags = Flags::empty();
    flags.set(Flags::MATRIX_A_SIGNED_COMPONENTS_KHR, is_signed_integer(form.a.0));
    flags.set(Flags::MATRIX_B_SIGNED_COMPONENTS_KHR, is_signed_integer(form.b.0));
    flags.set(Flags::MATRIX_C_SIGNED_COMPONENTS_KHR, is_signed_integer(form.sum));
    flags.set(Flags::MATRIX_RESULT_SIGNED_COMPONENTS_KHR, is_signed_integer(form.sum));
    flags.set(Flags::SATURATING_ACCUMULATION_KHR, form.saturates);
    flags
}
