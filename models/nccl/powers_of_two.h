#pragma once

namespace inflight {

constexpr int power_of_two_at_least(int number) {
  int power = 1;
  while (power < number) power *= 2;
  return power;
}

constexpr int power_of_two_at_most(int number) { return power_of_two_at_least(number + 1) / 2; }

/// `number` modulo `range`, which is a power of two, with its bits in the opposite order.
constexpr int reversed_bits(int number, int range) {
  int reversed = 0;
  for (; range > 1; range /= 2, number /= 2) reversed = 2 * reversed + number % 2;
  return reversed;
}

}  // namespace inflight
