#pragma once

#include <npuq/backends/ethosu/u55/registers.hpp>
#include <npuq/base/bytes.hpp>
#include <npuq/base/device.hpp>
#include <npuq/base/list.hpp>
#include <npuq/simulator/hazard.hpp>

#include <algorithm>
#include <compare>
#include <cstdint>

namespace npuq::simulation {

/// Regions, weight streams and NHCWB16 feature maps start on multiples of this.
inline constexpr int alignment_bytes = 16;

/// What a REGION register may hold.
inline constexpr interval region_numbers{0, job::most_regions - 1};

/// The bytes from `begin` up to `end` of one region.
struct extent {
    int region = 0;
    i64 begin = 0;
    i64 end = 0;

    constexpr i64 size() const { return end - begin; }
    constexpr bool meets(const extent& other) const {
        return region == other.region && max(begin, other.begin) < min(end, other.end);
    }
    friend constexpr auto operator<=>(const extent&, const extent&) = default;
};

/// A set of bytes.
class footprint {
  public:
    void add(const extent& bytes) {
        if (bytes.size() == 0) return;
        if (!parts_.empty() && parts_.back().region == bytes.region && parts_.back().end == bytes.begin) {
            parts_.back().end = bytes.end;
        } else {
            sorted_ = sorted_ && (parts_.empty() || parts_.back() < bytes);
            parts_.add(bytes);
        }
    }

    void add(const footprint& other) {
        for (const extent& part : other.parts_) add(part);
    }

    bool meets(const footprint& other) const {
        const list<extent>& a = in_order();
        const list<extent>& b = other.in_order();
        for (int i = 0, j = 0; i < a.size() && j < b.size();) {
            if (a[i].meets(b[j])) return true;
            const bool a_is_behind =
                a[i].region < b[j].region || (a[i].region == b[j].region && a[i].end <= b[j].begin);
            if (a_is_behind) ++i;
            else ++j;
        }
        return false;
    }

  private:
    const list<extent>& in_order() const {
        if (!sorted_) std::sort(parts_.begin(), parts_.end());
        sorted_ = true;
        return parts_;
    }

    mutable list<extent> parts_;
    mutable bool sorted_ = true;
};

/// The regions of a job. The hardware checks no bounds; this checks every access.
class memory {
  public:
    explicit memory(const job& work) : job_(work) {
        check_alignment(work.payload);
        for (int i = 0; i < work.region_count(); ++i) check_alignment(work.region(i));
    }

    byte_view read(const extent& bytes) const {
        const std::span<const std::byte> whole = region(bytes.region);
        expect(bytes.begin >= 0 && bytes.end <= std::ssize(whole), hazard::memory, "bytes ", bytes.begin, " to ",
               bytes.end, " lie outside region ", bytes.region, ", which has ", whole.size());
        return {reinterpret_cast<const u8*>(whole.data()) + bytes.begin, static_cast<int>(bytes.size())};
    }

    u8* write(const extent& bytes) const {
        expect(bytes.region != ethosu::constant_region, hazard::memory, "region 0 holds constants and is read-only");
        expect(bytes.region <= ethosu::state_region, hazard::memory, "region ", bytes.region,
               " is an input of the caller's, and is read-only");
        return const_cast<u8*>(read(bytes).data);
    }

    /// Strides of 0 let a few commands describe any amount of work. No compiler repeats its data this often.
    void check_size(i64 elements) const {
        constexpr int max_repeats = 64;
        i64 bytes = 0;
        for (int i = 0; i < job_.region_count(); ++i) bytes += std::ssize(job_.region(i));
        expect(elements <= max_repeats * bytes, hazard::memory, "a feature map has ", elements,
               " elements, and the regions only ", bytes, " bytes");
    }

  private:
    static void check_alignment(std::span<const std::byte> bytes) {
        expect(reinterpret_cast<std::uintptr_t>(bytes.data()) % alignment_bytes == 0, hazard::alignment,
               "the payload and every region must start on a 16-byte boundary");
    }

    std::span<const std::byte> region(int index) const {
        expect(index < job_.region_count(), hazard::memory, "the job has no region ", index);
        return job_.region(index);
    }

    job job_;
};

}  // namespace npuq::simulation
