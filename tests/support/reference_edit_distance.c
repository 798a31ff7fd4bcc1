/* The textbook table of edit distances, which shares nothing with the engines that it checks. */
#include <ctype.h>

#include "search_cases.h"

uint32_t plain_distance(const uint8_t *pattern, uint32_t pattern_length, const uint8_t *text,
                        uint32_t text_length, bool ignore_case, bool whole) {
    uint32_t column[PG_LONGEST_PATTERN + 1] = {0}, least = pattern_length;
    for (uint32_t row = 0; row <= pattern_length; row++)
        column[row] = row;
    for (uint32_t at = 0; at < text_length; at++) {
        uint32_t diagonal = column[0];
        column[0] += whole;
        for (uint32_t row = 1; row <= pattern_length; row++) {
            const bool same =
                ignore_case ? tolower(pattern[row - 1]) == tolower(text[at]) : pattern[row - 1] == text[at];
            const uint32_t gap = PG_MIN(column[row], column[row - 1]) + 1, step = diagonal + !same;
            diagonal = column[row];
            column[row] = PG_MIN(gap, step);
        }
        least = PG_MIN(least, column[pattern_length]);
    }
    return whole ? column[pattern_length] : least;
}
