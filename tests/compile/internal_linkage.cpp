// Gives things of internal linkage to every entry point that compiles or checks a model.
#include <npuq/npuq.hpp>

#include <cstddef>
#include <span>

/// Another source file defines its function.
struct board {
    npuq::status invoke(const npuq::job& work);
};

namespace {

constexpr unsigned char file[] =
#include MODEL
    ;

using npu = npuq::ethos_u55<128>;
using element = npuq::qint8<0.25F, 1>;
using row = npuq::tensor<element, 1, 16>;

constexpr npuq::tensor<npuq::qint8<0.5F>, 1, 16> weights{
    {'t', 'y', 'p', 'e', 'd', ' ', 'w', 'e', 'i', 'g', 'h', 't', 's', ' ', '1', '6'}};
constexpr auto sum = npuq::layer<npuq::op::fully_connected{}, element>(npuq::input<row>, npuq::constant<weights>);
constexpr npuq::network dense{sum};

constexpr npuq::rule anything{
    .name = "anything",
    .requirement = "anything is allowed",
    .check = [](const npuq::call& /*call*/, npuq::interval /*limits*/) { return npuq::text{}; }};
using own_target = npuq::with_rule<npu, anything, npuq::op::add>;

using from_file = npuq::model<file, npu>;
using from_layers = npuq::model<dense, npuq::cpu>;

static_assert(npuq::check<file, npu>.size() == 0);
static_assert(npuq::supported<own_target, npuq::op::add{}, row(row, row)>);
static_assert(npuq::broken_rules<own_target, npuq::op::add{}, row(row, row)>.size() == 0);
static_assert(npuq::type_of<sum>::size == 1);

constexpr npuq::constants<from_file> placed;

}  // namespace

// NOLINTBEGIN(misc-use-internal-linkage): nothing calls these, and the object must hold them.
int run_file(board& device) {
    static npuq::arena<from_file> arena;
    from_file model{arena, device, placed};
    model.input<0>().raw()[0] = 1;
    return model.run() ? model.output<0>().raw()[0] : model.operator_at(nullptr);
}

bool run_layers() {
    static npuq::arena<from_layers> arena;
    return static_cast<bool>(from_layers{arena}.run());
}

bool run_operator(npuq::tensor<element, 1, 1>& output, const row& input) {
    return static_cast<bool>(npuq::compute<npuq::op::fully_connected{}>(output, input, npuq::constant<weights>));
}
// NOLINTEND(misc-use-internal-linkage)
