//! From a layer's keys and operands to what it does and what it gives.

use super::keys::{Kind, LayerKeys};
use crate::device::network::{Activation, LayerKind, Port, Quantisation, Window};
use crate::keys::Mistake;

/// The largest size, stride, dilation or padding.
const MAX_WINDOW: usize = 4096;

type Shaped = Result<(LayerKind, Vec<usize>), String>;

impl LayerKeys {
    /// `at` is where the table stands in the case.
    pub fn check(&self, at: &str, name: &str, operands: &[&Port]) -> Result<(LayerKind, Port), Mistake> {
        self.refuse_idle_keys(at)?;
        let (kind, shape) = self.shaped(operands).map_err(|message| Mistake::new(at, message))?;
        let element = self.element.unwrap_or(operands[0].element);
        let quantisation = match self.quantisation {
            Some(keys) => keys.check(at, element)?,
            None if element == operands[0].element => operands[0].quantisation,
            None => Quantisation::None,
        };
        let port = Port { name: name.into(), element, shape, quantisation };
        port.validate().map_err(|fault| Mistake::new(at, format!("`{name}` {fault}")))?;
        Ok((kind, port))
    }

    fn refuse_idle_keys(&self, at: &str) -> Result<(), Mistake> {
        let pools = matches!(self.kind, Kind::MaxPool | Kind::AveragePool);
        let convolves = matches!(self.kind, Kind::Convolution | Kind::Depthwise);
        let keys = [
            ("size", self.size.is_some(), pools),
            ("stride", self.stride.is_some(), pools || convolves),
            ("pad", self.pad.is_some(), pools || convolves),
            ("dilation", self.dilation.is_some(), convolves),
        ];
        match keys.into_iter().find(|(_, given, taken)| *given && !taken) {
            Some((key, ..)) => Err(Mistake::new(format!("{at}.{key}"), format!("this kind of layer takes no `{key}`"))),
            None => Ok(()),
        }
    }

    fn shaped(&self, operands: &[&Port]) -> Shaped {
        let pairwise = |kind| match operands {
            [a, b] if a.shape == b.shape => Ok((kind, a.shape.clone())),
            _ => Err("this layer takes two operands of one shape".to_string()),
        };
        let activation = |function| Ok((LayerKind::Activation(function), only(operands)?.shape.clone()));
        match self.kind {
            Kind::Add => pairwise(LayerKind::Add),
            Kind::Subtract => pairwise(LayerKind::Subtract),
            Kind::Multiply => pairwise(LayerKind::Multiply),
            Kind::Relu => activation(Activation::Relu),
            Kind::Relu6 => activation(Activation::Relu6),
            Kind::Abs => activation(Activation::Abs),
            Kind::Sigmoid => activation(Activation::Sigmoid),
            Kind::Tanh => activation(Activation::Tanh),
            Kind::Softmax => Ok((LayerKind::Softmax, extents::<2>(only(operands)?, "[batch, class]")?.into())),
            Kind::MaxPool => self.pooling(only(operands)?, LayerKind::MaxPool),
            Kind::AveragePool => self.pooling(only(operands)?, LayerKind::AveragePool),
            Kind::Convolution | Kind::Depthwise => self.convolution(filter(operands)?),
            Kind::FullyConnected => fully_connected(filter(operands)?),
        }
    }

    fn pooling(&self, image: &Port, kind: fn(Window) -> LayerKind) -> Shaped {
        let size = self.size.ok_or("pooling needs a `size`, such as [2, 2]")?;
        let (window, shape) = self.slide(image, size, self.stride.unwrap_or(size))?;
        if (0..2).any(|axis| window.pad_before[axis].max(window.pad_after[axis]) >= size[axis]) {
            return Err("with so much `pad`, a window would hold nothing else".into());
        }
        Ok((kind(window), shape))
    }

    fn convolution(&self, (image, weights): (&Port, &Port)) -> Shaped {
        let [outputs, depth, height, width] = extents(weights, "[out, in, height, width]")?;
        let (window, mut shape) = self.slide(image, [height, width], self.stride.unwrap_or([1, 1]))?;
        let channels = std::mem::replace(&mut shape[1], outputs);
        match self.kind {
            Kind::Convolution if depth == channels => Ok((LayerKind::Convolution(window), shape)),
            Kind::Convolution => {
                Err(format!("`{}` has {channels} channels, and `{}` is for {depth}", image.name, weights.name))
            }
            _ if depth == 1 && outputs.is_multiple_of(channels) => Ok((LayerKind::Depthwise(window), shape)),
            _ => Err(format!("`{}` must be [a multiple of {channels}, 1, height, width]", weights.name)),
        }
    }

    fn slide(&self, image: &Port, size: [usize; 2], stride: [usize; 2]) -> Result<(Window, Vec<usize>), String> {
        let mut shape = extents::<4>(image, "[batch, channel, height, width]")?;
        let dilation = self.dilation.unwrap_or([1, 1]);
        let pad = self.pad.unwrap_or_default();
        let counts = [size, stride, dilation].concat();
        if counts.contains(&0) || counts.iter().chain(&pad).any(|number| *number > MAX_WINDOW) {
            return Err(format!("sizes, strides and dilations go from 1 to {MAX_WINDOW}, and padding from 0"));
        }
        let window = Window { size, stride, dilation, pad_before: [pad[0], pad[2]], pad_after: [pad[1], pad[3]] };
        for axis in 0..2 {
            let padded = window.pad_before[axis] + shape[2 + axis] + window.pad_after[axis];
            let room = padded.checked_sub((size[axis] - 1) * dilation[axis] + 1);
            shape[2 + axis] = 1 + room.ok_or(format!("the window is larger than `{}`", image.name))? / stride[axis];
        }
        Ok((window, shape.into()))
    }
}

fn only<'a>(operands: &[&'a Port]) -> Result<&'a Port, String> {
    if let [operand] = operands { Ok(operand) } else { Err("this layer takes one operand".into()) }
}

fn extents<const RANK: usize>(port: &Port, meaning: &str) -> Result<[usize; RANK], String> {
    port.shape[..].try_into().map_err(|_| format!("`{}` is {:?}, and must be {meaning}", port.name, port.shape))
}

/// The data and the weights, once the bias is seen to fit them.
fn filter<'a>(operands: &[&'a Port]) -> Result<(&'a Port, &'a Port), String> {
    let [data, weights, bias] = operands else { return Err("this layer takes data, weights and a bias".into()) };
    if bias.shape != weights.shape[..1] {
        return Err(format!("`{}` must be [{}], one for each filter", bias.name, weights.shape[0]));
    }
    // Drivers add an integer bias to the sum of raw products, whatever its own parameters say.
    let step = data.quantisation.step() * weights.quantisation.step();
    if !bias.element.is_float()
        && ((bias.quantisation.step() / step - 1.0).abs() > 1e-6 || bias.quantisation.zero_point() != 0.0)
    {
        return Err(format!(
            "`{}` must have no zero point and a step of {:?}, the product of the other two",
            bias.name, step as f32
        ));
    }
    Ok((data, weights))
}

fn fully_connected((data, weights): (&Port, &Port)) -> Shaped {
    let [outputs, inputs] = extents(weights, "[out, in]")?;
    let item = data.elements() / data.shape[0];
    if inputs != item {
        return Err(format!("an item of `{}` has {item} elements, and `{}` is for {inputs}", data.name, weights.name));
    }
    Ok((LayerKind::FullyConnected, vec![data.shape[0], outputs]))
}
