#pragma once

#include "random_values.hpp"

// The networks of the board check. Most have several layers side by side, each with an output of its own, since a
// model costs more to build than a layer.
namespace board::networks {

using namespace npuq;

// Each of these covers real values from about -8 to 8.
using A8 = qint8<0.06F, -3>;
using B8 = qint8<0.08F, 5>;
using U8 = quint8<0.06F, 120>;
using A16 = qint16<0.00024F>;
using B16 = qint16<0.00031F>;

/// An element with `Factor` times the range of another, for results that are larger than their operands.
template <class Element, int Factor>
using wider = quantized<typename Element::storage, Factor * Element::scale, Element::zero_point>;

/// Input `Index` of a network, with a batch of one.
template <class Element, int Height, int Width, int Depth, int Index = 0>
inline constexpr auto image = input<tensor<Element, 1, Height, Width, Depth>, Index>;

template <class Element, int Index = 0>
inline constexpr auto small = image<Element, 6, 6, 8, Index>;

inline constexpr auto stem = layer<op::conv_2d{.stride = 2, .activation = activation::relu6}, B8>(
    image<A8, 24, 24, 3>, filters<32, 3, 3>, numbers<i32, 32>);
inline constexpr auto spatial = layer<op::depthwise_conv_2d{}, A8>(stem, depthwise_filters<3, 32>, numbers<i32, 32>);
inline constexpr auto skipped = layer<op::add{}, B8>(stem, layer<op::conv_2d{}, A8>(spatial, filters<32, 1, 32>));
inline constexpr network residual{layer<op::conv_2d{.stride = 3}, A8>(skipped, filters<8, 2, 32>)};

/// The NPU takes the weights of a shallow and of a deep convolution in different orders.
template <pair_2d Dilation>
inline constexpr network dilated{
    layer<op::conv_2d{.dilation = Dilation}, B8>(image<A8, 7, 7, 3>, filters<8, 3, 3>),
    layer<op::conv_2d{.dilation = Dilation}, B8>(image<A8, 5, 5, 32, 1>, filters<8, 3, 32>),
    layer<op::depthwise_conv_2d{.dilation = Dilation}, B8>(image<A8, 5, 5, 32, 1>, depthwise_filters<3, 32>)};

template <class Bias>
inline constexpr network convolutions_16{
    layer<op::conv_2d{}, B16>(small<A16>, filters<8, 3, 8>, numbers<Bias, 8>),
    layer<op::depthwise_conv_2d{}, B16>(small<A16>, depthwise_filters<3, 8>, numbers<Bias, 8>)};

inline constexpr auto unsigned_filters = numbers<quint8<weight_scale<72>, 131>, 8, 3, 3, 8>;
inline constexpr network unsigned_layers{layer<op::logistic{}>(layer<op::conv_2d{}, U8>(small<U8>, unsigned_filters))};

inline constexpr network transposed{
    layer<op::transpose_conv{.size = 12, .stride = 3}, B8>(image<A8, 4, 4, 16>, filters<16, 3, 16>)};

/// Each weight serves many pixels, so the weights of later layers are copied to SRAM during earlier ones.
template <int Side, class Element>
constexpr auto convolved(auto from) {
    return layer<op::conv_2d{}, Element>(from, filters<8, Side, 8>);
}
inline constexpr network staged{
    convolved<3, A8>(convolved<1, B8>(convolved<2, A8>(convolved<3, B8>(image<A8, 20, 20, 8>))))};

/// The wide feature map between these layers is most of their memory, so only a few of its rows are kept.
inline constexpr auto expanded = layer<op::conv_2d{}, B8>(image<A8, 11, 8, 3>, filters<32, 3, 3>);
inline constexpr network cascade{layer<op::conv_2d{}, A8>(expanded, filters<3, 3, 32>)};

inline constexpr op::max_pool_2d padded_maximum{.size = 2, .stride = 1, .padding = padding::same};
inline constexpr op::average_pool_2d padded_average{.size = 3, .stride = 1, .padding = padding::same};

/// With these sizes a kernel may start one or two blocks before the last one ends, on every Ethos-U55 and U65.
inline constexpr auto blurred = layer<op::depthwise_conv_2d{}, A8>(image<A8, 12, 12, 8>, depthwise_filters<3, 8>);
inline constexpr network overlapping{
    layer<op::max_pool_2d{.size = 3, .stride = 1}>(layer<op::max_pool_2d{2}>(layer<padded_maximum>(blurred)))};

inline constexpr network pools{layer<op::average_pool_2d{2}>(small<A8>), layer<op::reduce_min{{2}}>(small<A8>),
                               layer<op::max_pool_2d{2}>(small<A16, 1>), layer<op::average_pool_2d{2}>(small<A16, 1>),
                               layer<op::reduce_min{{2}}>(small<A16, 1>)};

inline constexpr network padded_averages{layer<padded_average>(small<A8>), layer<padded_average>(small<A16, 1>)};

inline constexpr network depth_means{layer<op::mean{{3}}, qint8<0.03F, 2>>(small<A8>),
                                     layer<op::mean{{3}}, qint16<0.0001F>>(small<A16, 1>)};

/// Either operand is broadcast along every axis, and the first is also a constant scalar.
template <class A, class B>
inline constexpr network arithmetic{
    layer<op::add{}, B>(small<A>, image<B, 1, 1, 1, 1>), layer<op::sub{}, B>(image<B, 1, 1, 1, 1>, small<A>),
    layer<op::sub{}, B>(numbers<B, 1>, small<A>),        layer<op::mul{}, wider<A, 6>>(small<A>, small<A, 2>),
    layer<op::minimum{}>(small<A>, small<A, 2>),         layer<op::maximum{}>(small<A>, small<A, 2>)};

/// With whole bricks of 16 channels, both operands of the subtraction are in NHCWB16.
inline constexpr network squared_difference{
    layer<op::squared_difference{}, qint8<0.5F, -128>>(image<A8, 3, 3, 32>, image<B8, 3, 3, 32, 1>)};

/// A 16-bit table takes all the room for tables. So the DMA of the second waits for all kernels, and that of the last
/// for all but one.
inline constexpr auto exponential = layer<op::exp{}, qint16<0.08F>>(small<A16>);
inline constexpr auto logarithm = layer<op::log{}, B16>(exponential);
inline constexpr auto squashed = layer<op::tanh{}>(logarithm);
inline constexpr network tables{layer<op::logistic{}>(small<A16>), logarithm, squashed,
                                layer<op::gelu{}, qint8<0.008F>>(layer<op::quantize{}, qint8<0.008F>>(squashed))};

template <class A>
inline constexpr network softmax{layer<op::softmax{.beta = 0.3F}>(small<A>)};

/// Indices along the depth take another way than those along other axes.
inline constexpr network indices{layer<op::arg_max{{2}}>(small<A8>), layer<op::arg_min{{2}}, i64>(small<A8>),
                                 layer<op::arg_min{{3}}>(small<A8>), layer<op::arg_max{{3}}, i64>(small<A8>)};

template <class A>
inline constexpr network matrix_product{
    layer<op::batch_matmul{}, wider<A, 20>>(input<tensor<A, 8, 12>>, input<tensor<A, 12, 3>, 1>)};

inline constexpr network moves{layer<op::reverse_v2{{1}}>(small<A8>), layer<op::reverse_v2{{2}}>(small<A8>),
                               layer<op::transpose{{0, 1, 3, 2}}>(small<A8>)};

inline constexpr network resizes{layer<op::resize_bilinear{.size = 8}>(image<A8, 4, 4, 8>),
                                 layer<op::resize_bilinear{.size = 8}>(image<A16, 4, 4, 8, 1>)};

/// One of the eight weight matrices of an LSTM. Their scales differ.
template <int Index>
inline constexpr auto gate = numbers<qint8<0.001F + 0.0002F * Index>, 8, 8>;
inline constexpr auto biases = numbers<i32, 8>;
using Hidden = qint8<1.0F / 128>;
inline constexpr network recurrent{layer<op::unidirectional_sequence_lstm{.hidden = {.scale = Hidden::scale}}, Hidden>(
    input<tensor<A8, 4, 1, 8>>, gate<0>, gate<1>, gate<2>, gate<3>, gate<4>, gate<5>, gate<6>, gate<7>, biases, biases,
    biases, biases, state<tensor<Hidden, 4, 8>>, state<tensor<qint16<1.0F / 2048>, 4, 8>>)};

// The rest need an Ethos-U85.

/// Random numbers are seldom equal, but half of them equal their maximum with others.
template <class A, class B>
inline constexpr network comparisons{
    layer<op::equal{}>(small<A>, layer<op::maximum{}>(small<A>, small<A, 1>)),
    layer<op::not_equal{}>(small<A>, layer<op::maximum{}>(small<A>, small<A, 1>)),
    layer<op::greater_equal{}>(small<A>, small<B, 2>),
    layer<op::select_v2{}>(small<A>, small<A, 1>, layer<op::greater{}>(small<A>, small<B, 2>))};

inline constexpr auto bytes = layer<op::cast{}, i32>(input<tensor<i8, 96>>);
inline constexpr auto words = input<tensor<i32, 96>, 1>;
/// The divisors are constants, so that none is zero. About half of the ratios are.
inline constexpr auto ratios = layer<op::div{}>(words, numbers<i32, 96>);
inline constexpr auto quotients = layer<op::div{}>(layer<op::mul{}>(words, bytes), numbers<i32, 96>);
inline constexpr network integers{layer<op::cast{}, i64>(quotients), layer<op::cast{}, bool>(ratios),
                                  layer<op::equal{}>(ratios, layer<op::mul{}>(ratios, ratios)),
                                  layer<op::greater_equal{}>(words, bytes),
                                  layer<op::select_v2{}>(words, bytes, layer<op::greater{}>(words, quotients))};

/// Twelve row numbers from 0 to 5.
inline constexpr auto scores = input<tensor<A8, 12, 6>>;
template <class Index = i32>
inline constexpr auto choices = layer<op::arg_max{{1}}, Index>(scores);

inline constexpr auto odd_rows = input<tensor<A8, 2, 6, 13>, 1>;
inline constexpr network gathers{layer<op::gather{.axis = 1}>(odd_rows, choices<>),
                                 layer<op::gather{.axis = 1}>(odd_rows, choices<i64>)};

/// Layers run in the order of the outputs. So four DMAs start, and then each kernel waits only for the oldest of those
/// that remain. The kernel between the choices and the first DMA makes that wait for all kernels but the last.
template <int Index>
inline constexpr auto rows = layer<op::gather{}>(input<tensor<A8, 6, 96>, Index>, choices<>);
inline constexpr op::relu use;
inline constexpr network waits{choices<>,
                               layer<use, A8>(scores),
                               rows<1>,
                               rows<2>,
                               rows<3>,
                               rows<4>,
                               layer<use, A8>(rows<1>),
                               layer<use, A8>(rows<2>),
                               layer<use, A8>(rows<3>),
                               layer<use, A8>(rows<4>)};

/// Smaller feature maps are not chained.
template <int Index>
inline constexpr auto large = image<A8, 8, 16, 16, Index>;
inline constexpr auto joined = layer<op::add{}, B8>(layer<op::conv_2d{}, A8>(large<0>, filters<16, 1, 16>), large<1>);
/// The first chain has four operations, which is the most. It converts to 16 bits, since functions of 8 bits would
/// become one table.
inline constexpr network chains{
    layer<op::quantize{}, A16>(layer<op::quantize{}, B16>(joined)),
    layer<op::add{}, B8>(layer<op::depthwise_conv_2d{}, A8>(large<0>, depthwise_filters<3, 16>), large<1>),
    layer<op::add{}, B8>(layer<padded_maximum>(large<0>), large<1>)};

/// The convolutions of few pixels take the fast format, on an NPU with one weight decoder.
inline constexpr network weight_formats{
    layer<op::conv_2d{}, B8>(image<A8, 2, 2, 128>, filters<16, 1, 128>),
    layer<op::conv_2d{}, B8>(image<A8, 2, 2, 128>, filters<16, 1, 128, /*Pruned=*/true>),
    layer<op::conv_2d{}, B8>(small<A8, 1>, filters<16, 3, 8, /*Pruned=*/true>)};

}  // namespace board::networks
