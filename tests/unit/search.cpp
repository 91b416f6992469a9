#include <npuq/schedule/search.hpp>

#include <doctest/doctest.h>

#include <random>

using namespace npuq;
using plan::allocation, plan::staging_plan;
using schedule::staged_stream, schedule::stream_entry, schedule::stream_kernel;

namespace {

/// Its external memory gives one byte in a cycle.
constexpr plan::memory_system board{};

constexpr int weight_bytes = 1024;

/// It leaves the external port idle for long enough to hide any copy.
constexpr stream_kernel computing(int time) { return {.time = time, .direct = {20000}, .staged = {20000}}; }

/// It reads its constant eight times, and waits for that unless there is a copy.
constexpr stream_kernel reading(int time, int constant, staging_plan plan = staging_plan::if_it_gains,
                                int bytes = weight_bytes) {
    return {time, plan, constant, bytes, {2000, {0, 8 * i64{bytes}}}, {2000}};
}

staged_stream staged(const list<stream_kernel>& kernels, i64 ceiling, const list<allocation>& feature_maps = {}) {
    return schedule::stage(kernels, board, {.ceiling = ceiling, .feature_maps = feature_maps});
}

/// The position of the entry that does something for a kernel, or -1.
int position_of(const staged_stream& stream, stream_entry::action what, int kernel) {
    for (int i = 0; i < stream.entries.size(); ++i)
        if (stream.entries[i].what == what && stream.entries[i].kernel == kernel) return i;
    return -1;
}

int copy_read_by(const staged_stream& stream, int kernel) {
    const int position = position_of(stream, stream_entry::action::run, kernel);
    REQUIRE(position >= 0);
    return stream.entries[position].copy;
}

bool share_bytes(const allocation& a, const allocation& b) {
    return a.offset < b.offset + b.bytes && b.offset < a.offset + a.bytes;
}

void check_places(const staged_stream& stream, const list<stream_kernel>& kernels, const list<allocation>& feature_maps,
                  i64 ceiling) {
    for (const allocation& copy : stream.copies) {
        REQUIRE(copy.offset >= 0);
        REQUIRE(copy.offset + copy.bytes <= ceiling);
        const plan::lifetime times{kernels[copy.live.first].time, kernels[copy.live.last].time};
        for (const allocation& map : feature_maps) REQUIRE_FALSE((map.live.meets(times) && share_bytes(copy, map)));
        for (const allocation& other : stream.copies)
            REQUIRE_FALSE((&other != &copy && other.live.meets(copy.live) && share_bytes(copy, other)));
    }
}

/// The kernels run in their order, and each reads only a live copy that was made before for its own constant.
void check_order(const staged_stream& stream, const list<stream_kernel>& kernels) {
    list<int> constant_in(stream.copies.size(), -1);
    int next = 0;
    for (const stream_entry& entry : stream.entries) {
        if (entry.what == stream_entry::action::stage) {
            REQUIRE(stream.copies[entry.copy].live.first <= next);
            constant_in[entry.copy] = kernels[entry.kernel].constant;
        }
        if (entry.what != stream_entry::action::run) continue;
        REQUIRE(entry.kernel == next++);
        if (entry.copy < 0) continue;
        REQUIRE(kernels[entry.kernel].plan != staging_plan::never);
        REQUIRE(constant_in[entry.copy] == kernels[entry.kernel].constant);
        REQUIRE(stream.copies[entry.copy].bytes == kernels[entry.kernel].bytes);
        REQUIRE(stream.copies[entry.copy].live.meets({entry.kernel, entry.kernel}));
    }
    REQUIRE(next == kernels.size());
}

constexpr int image_rows = 32, image_bytes = 1024, ample = 1 << 20;

/// Tasks with windows of three rows, each of which reads the image that the one before writes.
class chain {
  public:
    /// The sizes of the images are multiples of `image_bytes`. With a cache, the first and the last must be spilled.
    explicit chain(const list<int>& sizes, bool has_cache = false, bool takes_stripes = true)
        : has_cache_(has_cache), takes_stripes_(takes_stripes) {
        for (const int size : sizes) program_.buffers.add({.bytes = size * image_bytes});
        for (int i = 1; i < sizes.size(); ++i) program_.tasks.add({.work = i - 1});
        program_.inputs.add({{0, 0}, {}});
        program_.outputs.add({{sizes.size() - 1, 0}, {}});
    }

    schedule::sequence sequence() const {
        schedule::sequence s{program_, false, [&](const plan::task& task) {
            return plan::footprint{.output = image(task.work + 1),
                                   .inputs = {image(task.work), {}},
                                   .rows = window_axis::sliding(image_rows, 3, 1, 1, padding::same),
                                   .takes_stripes = takes_stripes_};
        }};
        s.has_cache = s.spilled[0] = s.spilled.back() = has_cache_;
        return s;
    }

    /// Each kernel has a fixed cost, so that stripes are slower than a whole task. A spilled image is slower still.
    list<plan::configuration> operator()(int time, const plan::situation& asked) const {
        const i64 rows = asked.rows == 0 ? image_rows : asked.rows;
        const int spilled = has_cache_ ? (asked.fast_output ? 0 : 1) + (asked.fast_inputs[0] ? 0 : 1) : 0;
        const plan::kernel_cost with_copy{1000 + 1000 * rows, {0, 4000 * rows * spilled}};
        plan::kernel_cost direct = with_copy;
        direct.bus[plan::external_port] += 2000 * rows;
        return {{.direct = direct, .staged = with_copy, .slice_bytes = weight_bytes, .constant = time}};
    }

    schedule::layout search(const schedule::objective& aim) const {
        schedule::sequence s = sequence();
        return schedule::searcher{s, *this, board, aim}.run().placed;
    }

    /// The buffers that the spiller leaves outside a cache.
    list<bool> spilled_from(int cache_bytes) const {
        schedule::sequence s = sequence();
        schedule::pricer prices{s, *this, board, false};
        schedule::spiller{s, prices, cache_bytes}.run();
        return s.spilled;
    }

  private:
    plan::access image(int buffer) const { return {buffer, program_.buffers[buffer].bytes / image_rows, image_rows}; }

    plan::lowered_program program_;
    bool has_cache_, takes_stripes_;
};

bool has_cascades(const schedule::layout& placed) {
    return std::any_of(placed.groups.begin(), placed.groups.end(), [](const auto& g) { return g.height > 0; });
}

/// Every buffer lies in one of the memories, those in SRAM end below the limit, and no two collide.
void check_layout(const schedule::layout& placed, i64 limit) {
    CHECK(placed.sram.bytes <= placed.ceiling);
    CHECK(placed.ceiling <= limit);
    CHECK(placed.spare_ceiling <= limit);
    list<int> places(placed.rolling_rows.size());
    for (const schedule::placed_buffers* memory : {&placed.sram, &placed.spilled})
        for (const allocation& a : memory->allocations) {
            ++places[a.buffer];
            CHECK((a.offset >= 0 && a.offset + a.bytes <= memory->bytes));
            for (const allocation& b : memory->allocations) {
                const bool may_share = &a == &b || a.overlaps.buffer == b.buffer || b.overlaps.buffer == a.buffer;
                CHECK((may_share || !a.live.meets(b.live) || !share_bytes(a, b)));
            }
        }
    CHECK(places == list<int>(places.size(), 1));
}

/// Without cascades, its two largest images are live together.
chain bulging() { return chain{{1, 16, 16, 8, 1}}; }
constexpr int whole_bytes = 32 * image_bytes;

}  // namespace

TEST_CASE("a constant is copied during an earlier kernel, which hides the copy") {
    const list<stream_kernel> kernels{computing(1), reading(2, 0)};
    const staged_stream with = staged(kernels, weight_bytes);
    REQUIRE(with.copies.size() == 1);
    CHECK(copy_read_by(with, 1) == 0);
    CHECK(position_of(with, stream_entry::action::stage, 1) == 0);
    CHECK(with.cycles == 22000);
    CHECK(staged(kernels, 0).cycles >= 20000 + 8 * weight_bytes);
}

TEST_CASE("a constant is not copied unless that gains") {
    stream_kernel kernel = reading(2, 0);
    SUBCASE("the kernel is slower with the copy") {
        std::swap(kernel.direct, kernel.staged);
        CHECK(staged({computing(1), kernel}, ample).copies.empty());
    }
    SUBCASE("nothing hides a copy that takes longer than it saves") {
        kernel.direct = {2000, {0, 2000 + weight_bytes / 2}};
        CHECK(staged({kernel}, ample).copies.empty());
        CHECK(staged({computing(1), kernel}, ample).copies.size() == 1);
    }
}

TEST_CASE("a copy needs a gap of its size between the live feature maps and the ceiling") {
    const list<stream_kernel> kernels{computing(1), reading(2, 0)};
    CHECK(staged(kernels, weight_bytes - 1).copies.empty());
    const auto with_gap = [&](int gap) {
        return staged(kernels, 8192, {{0, 2048, {1, 2}, 0}, {1, 6144 - gap, {2, 3}, 2048 + gap}});
    };
    CHECK(with_gap(weight_bytes - 16).copies.empty());
    const staged_stream fitting = with_gap(weight_bytes);
    REQUIRE(fitting.copies.size() == 1);
    CHECK(fitting.copies[0].offset == 2048);
}

TEST_CASE("a copy waits for the memory of a feature map that dies") {
    const staged_stream stream = staged({computing(1), reading(2, 0)}, weight_bytes, {{0, weight_bytes, {0, 1}}});
    REQUIRE(stream.copies.size() == 1);
    CHECK(stream.copies[0].live.first == 1);
    CHECK(stream.cycles >= 22000 + weight_bytes);
}

TEST_CASE("a constant whose plan is never is not copied") {
    const staged_stream stream = staged({computing(1), reading(2, 0, staging_plan::never), reading(3, 1)}, ample);
    CHECK(stream.copies.size() == 1);
    CHECK(copy_read_by(stream, 1) == -1);
    CHECK(copy_read_by(stream, 2) == 0);
}

TEST_CASE("one copy serves later uses if it has room for so long") {
    const list<stream_kernel> kernels{reading(1, 0), computing(2), computing(3), reading(4, 0)};
    const staged_stream kept = staged(kernels, weight_bytes);
    CHECK(kept.copies.size() == 1);
    CHECK(copy_read_by(kept, 0) == 0);
    CHECK(copy_read_by(kept, 3) == 0);

    const staged_stream displaced = staged(kernels, weight_bytes, {{0, weight_bytes, {2, 2}}});
    CHECK(copy_read_by(displaced, 0) == 0);
    CHECK(copy_read_by(displaced, 3) == 1);
}

TEST_CASE("stripes share a copy, unless each is planned to make its own") {
    const auto copies = [](staging_plan plan) {
        return staged(list<stream_kernel>(3, reading(1, 0, plan)), ample).copies.size();
    };
    CHECK(copies(staging_plan::if_it_gains) == 1);
    CHECK(copies(staging_plan::each_stripe) == 3);
}

TEST_CASE("the spare ceiling is used only for a clear gain") {
    const auto copies = [](const list<stream_kernel>& kernels) {
        return schedule::stage(kernels, board, {.spare_ceiling = weight_bytes}).copies.size();
    };
    CHECK(copies({computing(1), reading(2, 0)}) == 1);
    CHECK(copies({{.time = 1, .direct = {100'000'000}}, reading(2, 0)}) == 0);
}

TEST_CASE("copies stay below the ceiling, and clear of live feature maps and of each other") {
    std::mt19937 generator{1};
    const auto below = [&](int end) { return static_cast<int>(generator() % static_cast<unsigned>(end)); };
    int copies = 0;
    for (int trial = 0; trial < 300; ++trial) {
        CAPTURE(trial);
        list<stream_kernel> kernels;
        list<allocation> maps;
        for (int time = 1; time <= 8; ++time) {
            maps.add({time, 16 + 16 * below(128), {time, time + below(3)}});
            for (int count = 1 + below(3); count > 0; --count) {
                const int constant = below(6);
                const auto plan = static_cast<staging_plan>(below(2) * below(3));
                kernels.add(below(4) == 0 ? computing(time) : reading(time, constant, plan, 400 + 208 * constant));
                kernels.back().lut_bytes = below(8) == 0 ? 256 : 0;
            }
        }
        const i64 ceiling = schedule::place_all(maps) + below(2000);
        const staged_stream stream = staged(kernels, ceiling, maps);
        check_places(stream, kernels, maps, ceiling);
        check_order(stream, kernels);
        copies += stream.copies.size();
    }
    CHECK(copies > 1000);
}

TEST_CASE("tasks run whole while they fit, and a tighter limit brings cascades") {
    const schedule::layout loose = bulging().search({.limit = whole_bytes});
    CHECK_FALSE(has_cascades(loose));
    CHECK(loose.sram.bytes == whole_bytes);

    const schedule::layout tight = bulging().search({.limit = whole_bytes - 1});
    CHECK(has_cascades(tight));
    CHECK(tight.sram.bytes < whole_bytes);
    CHECK(tight.cycles > loose.cycles);
    CHECK(bulging().search({.limit = whole_bytes / 4}).cycles > tight.cycles);
}

TEST_CASE("the search keeps every limit from the smallest on") {
    const i64 smallest = bulging().search({.optimise = goal::size}).sram.bytes;
    for (const int stager : {-1, 0})
        for (const goal optimise : {goal::speed, goal::size})
            for (i64 limit = smallest; limit < 2 * i64{whole_bytes}; limit += limit / 8) {
                CAPTURE(stager);
                CAPTURE(limit);
                check_layout(bulging().search({.optimise = optimise, .limit = limit, .stager = stager}), limit);
            }
}

TEST_CASE("speed leaves room for copies, but takes no SRAM that gains nothing") {
    const schedule::layout staging = bulging().search({.stager = 0});
    CHECK(staging.ceiling >= whole_bytes + weight_bytes);
    CHECK(staging.ceiling <= whole_bytes + 2 * weight_bytes);
    CHECK(staging.cycles < bulging().search({}).cycles * 2 / 3);
    CHECK(bulging().search({}).ceiling == whole_bytes);
}

TEST_CASE("size takes the small end of the front, whatever the limit") {
    const schedule::layout small = bulging().search({.optimise = goal::size});
    // The output takes the place of the input, and each image between them keeps three rows.
    constexpr int rolling_bytes = 3 * (16 + 16 + 8) * image_bytes / image_rows;
    CHECK(small.sram.bytes == rolling_bytes + image_bytes);
    CHECK(small.rolling_rows == list<int>{0, 3, 3, 3, 0});
    CHECK(bulging().search({.optimise = goal::size, .limit = whole_bytes}).sram.bytes == small.sram.bytes);
}

TEST_CASE("an impossible limit gives the smallest layout") {
    const i64 smallest = bulging().search({.optimise = goal::size}).sram.bytes;
    for (const int stager : {-1, 0})
        for (const i64 limit : {i64{0}, smallest - 1})
            CHECK(bulging().search({.limit = limit, .stager = stager}).sram.bytes == smallest);
    CHECK(chain{{1, 16, 16, 8, 1}, false, false}.search({.limit = 0}).sram.bytes == whole_bytes);
}

TEST_CASE("neither size nor an impossible limit takes a nearby point that is a little faster") {
    const chain narrow{{16, 2, 2, 16}};
    const schedule::layout small = narrow.search({.optimise = goal::size});
    const schedule::layout nearby = narrow.search({.limit = small.sram.bytes + small.sram.bytes / 4});
    CHECK(nearby.cycles < small.cycles);
    CHECK(nearby.sram.bytes > small.sram.bytes);
    CHECK(narrow.search({.limit = 0}).sram.bytes == small.sram.bytes);
}

TEST_CASE("the spiller spills what does not fit the cache, and brings back no pinned buffer") {
    const chain whole_tasks{{1, 2, 16, 3, 1}, true, false};
    CHECK(whole_tasks.spilled_from(ample) == list<bool>{true, false, false, false, true});
    CHECK(whole_tasks.spilled_from(19 * image_bytes) == list<bool>{true, false, false, false, true});
    CHECK(whole_tasks.spilled_from(8 * image_bytes) == list<bool>{true, false, true, false, true});
    CHECK(whole_tasks.spilled_from(2 * image_bytes) == list<bool>{true, false, true, true, true});
    CHECK(whole_tasks.spilled_from(0) == list<bool>(5, true));
}

TEST_CASE("of two neighbours that fit the cache only alone, one is spilled") {
    const list<bool> spilled = chain{{1, 8, 8, 1}, true, false}.spilled_from(12 * image_bytes);
    CHECK(spilled[1] != spilled[2]);
}

TEST_CASE("an image that is larger than the cache rolls through it") {
    const schedule::layout placed = chain{{1, 16, 1}, true}.search({.limit = 8 * image_bytes});
    REQUIRE(placed.sram.allocations.size() == 1);
    CHECK(placed.sram.allocations[0].buffer == 1);
    CHECK(placed.rolling_rows[1] > 0);
}

TEST_CASE("the search keeps the limit of any cache, and a cache is faster than none") {
    for (const bool takes_stripes : {false, true})
        for (const int stager : {-1, 0}) {
            const chain cached{{1, 2, 16, 16, 3, 1}, true, takes_stripes};
            const i64 without = cached.search({.limit = 0, .stager = stager}).cycles;
            for (i64 limit = 0; limit < 2 * i64{whole_bytes}; limit += 500 + limit / 4) {
                CAPTURE(stager);
                CAPTURE(limit);
                const schedule::layout placed = cached.search({.limit = limit, .stager = stager});
                check_layout(placed, limit);
                if (limit >= 2 * i64{image_bytes}) CHECK(placed.cycles < without);
            }
        }
}

TEST_CASE("an output that may only take the exact place of its input does not start just below it") {
    plan::lowered_program program;
    for (int i = 0; i < 2; ++i) program.buffers.add({.bytes = image_bytes});
    program.tasks.add({});
    for (const bool only_exactly : {false, true}) {
        const schedule::sequence s{program, false, [&](const plan::task&) {
            plan::footprint task{.output = {1}, .inputs = {{0}, {}}, .overlaps_only_exactly = only_exactly};
            task.inputs[0].may_overlap = true;
            return task;
        }};
        allocation input{0, image_bytes}, output{1, image_bytes};
        input.offset = 64;
        output.overlaps = s.overlap_at(1, 16);
        list<interval> taken;
        schedule::add_forbidden_offsets(taken, output, input);
        CHECK(schedule::lowest_offset_outside(taken) == (only_exactly ? input.offset : 0));
    }
}
