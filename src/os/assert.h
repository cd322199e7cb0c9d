/* Checks of the library's own assumptions. They exist only in builds with GBTI_ASSERTIONS, which are the
 * tests'. Bad input from a caller is never an assertion, but an error. */
#pragma once

#include "os/os.h"

#ifdef GBTI_ASSERTIONS

/* Prints the place and aborts. */
void gbti_assertion_failed(const char *claim, const char *file, int line);
/* Whether this thread holds `mutex` or, if that is NULL, any mutex of that rank. */
bool gbti_mutex_is_held(const gbti_mutex *mutex, uint32_t rank);
/* Asserts that this thread may block on the mutex, given those that it holds. */
void gbti_mutex_check_order(const gbti_mutex *mutex);
void gbti_mutex_note_held(const gbti_mutex *mutex, bool is_held);

#define GBTI_ASSERT(claim) ((claim) ? (void)0 : gbti_assertion_failed(#claim, __FILE__, __LINE__))
#define GBTI_IF_ASSERTING(statement) statement

#else

#define GBTI_ASSERT(claim) ((void)0)
#define GBTI_IF_ASSERTING(statement) ((void)0)

#endif

#define GBTI_ASSERT_HELD(mutex) GBTI_ASSERT(gbti_mutex_is_held(mutex, 0))
/* For a function that cannot name the mutex. */
#define GBTI_ASSERT_RANK_HELD(rank) GBTI_ASSERT(gbti_mutex_is_held(NULL, rank))
