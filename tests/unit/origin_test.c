/* Whose code ended a rank, from what the MPI libraries print. */
#include "diagnose/origin.h"

#include <setjmp.h>
#include <signal.h>
#include <sys/wait.h>

#include <cmocka.h>

#define OWN_CALL "MPI_ABORT was invoked on rank 2 in communicator MPI_COMM_WORLD\n"
#define LOST_PEER "[n1:0] *** An error occurred in Socket closed\n[n1:0] *** Unknown error\n"
#define BAD_COUNT                                                                                  \
    "[n2:1] *** An error occurred in MPI_Send\n[n2:1] *** MPI_ERR_COUNT: invalid count\n"
#define MPICH_LOST_PEER                                                                            \
    "Abort(15) on node 0: Fatal error in Allreduce: Other MPI error\nx: invalid y\n"
#define BACKTRACE "[n2:3] *** Process received signal ***\n[n2:3] [ 0] /lib/libc.so.6(+0x3c050)\n"

static void an_abort_is_told_by_its_words_or_else_its_code(void **state)
{
    (void)state;
    assert_int_equal(origin_of_abort(OWN_CALL, "N/A", 14), ORIGIN_PROGRAM);
    assert_int_equal(origin_of_abort(LOST_PEER, "", 14), ORIGIN_LIBRARY);
    assert_int_equal(origin_of_abort(BAD_COUNT, "", 2), ORIGIN_PROGRAM);
    assert_int_equal(origin_of_abort(MPICH_LOST_PEER, "abort", 15), ORIGIN_LIBRARY);
    assert_int_equal(origin_of_abort(LOST_PEER OWN_CALL, "", 3), ORIGIN_PROGRAM);
    assert_int_equal(origin_of_abort("", "application called MPI_Abort(", 1 << 20), ORIGIN_PROGRAM);
    assert_int_equal(origin_of_abort("", "abort", 608768783), ORIGIN_LIBRARY);
    assert_int_equal(origin_of_abort("", "abort", 134892034), ORIGIN_PROGRAM);
    assert_int_equal(origin_of_abort("", "Socket closed", 14), ORIGIN_LIBRARY);
    assert_int_equal(origin_of_abort("bad mesh\n", "abort", 9), ORIGIN_UNKNOWN);
}

static void a_crash_is_told_by_its_backtrace(void **state)
{
    (void)state;
    const int segv = W_EXITCODE(0, SIGSEGV);
    assert_int_equal(origin_of_exit("", segv), ORIGIN_UNKNOWN);
    assert_int_equal(origin_of_exit("opened /lib/libmpi.so\n" BACKTRACE, segv), ORIGIN_PROGRAM);
    assert_int_equal(origin_of_exit(BACKTRACE "[ 1] /lib/libmpi.so.40(+0x1)", segv),
                     ORIGIN_LIBRARY);
    assert_int_equal(origin_of_exit("==== backtrace\n 0 /lib/libucs.so.0", segv), ORIGIN_PROGRAM);
    assert_int_equal(origin_of_exit("==== backtrace\n 4 /lib/libuct.so.0", segv), ORIGIN_LIBRARY);
    assert_int_equal(origin_of_exit(BACKTRACE, W_EXITCODE(128 + SIGSEGV, 0)), ORIGIN_PROGRAM);
    assert_int_equal(origin_of_exit(MPICH_LOST_PEER, W_EXITCODE(15, 0)), ORIGIN_LIBRARY);
    assert_int_equal(origin_of_exit("bad mesh\n", W_EXITCODE(7, 0)), ORIGIN_UNKNOWN);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_abort_is_told_by_its_words_or_else_its_code),
        cmocka_unit_test(a_crash_is_told_by_its_backtrace),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
