/* The times that depend on each other, in seconds. The assertions below each group show how they
 * must nest. A time that concerns one file alone is defined in that file. */
#pragma once

/* C allows no floating-point arithmetic in a static assertion. The built-in makes both gcc and
 * clang evaluate it anyway. */
#define NESTS(rule) _Static_assert(__builtin_constant_p(rule) ? (rule) : 0, #rule)

/* Ending a job. Whoever gives up must wait longer than what it waits for. */
#define SETTLE_TIME 1.5  /* after the first failure, others may come to light */
#define REORDER_TIME 0.5 /* by which the news of an effect may overtake its cause */
#define KILL_GRACE                                                                                 \
    2.0 /* between SIGTERM and SIGKILL for ranks. The waits around it grow with --kill-after */
#define FINALIZE_WAIT 6.0 /* at most, for libpmix to read an ended rank's finalize */
#define FINALIZE_POLL_INTERVAL 0.1
#define STOP_TIMEOUT 8.0         /* the launcher waits for ranks that it has stopped */
#define LINGER_TIME 1.0          /* what ranks left running may finish writing */
#define FILTER_LINGER_TIME 5.0   /* of silence, for a filter whose input has ended */
#define RELEASE_TIMEOUT 4.0      /* for a rank to go after SIGKILL */
#define REMOVAL_TIMEOUT 5.0      /* for the daemon to remove the private directories */
#define SWEEP_TIMEOUT 3          /* after the job, for the keeper to remove those of dead jobs */
#define LEFTOVERS_TIMEOUT 5.0    /* for killed processes, which the kernel may hold */
#define DIAGNOSE_TIMEOUT 5       /* for one diagnose request */
#define LAST_QUERY_TIMEOUT 2.0   /* for one that comes as the job ends */
#define FINISH_TIMEOUT 20.0      /* the launcher waits for nodes to clean up */
#define LAST_MESSAGE_TIMEOUT 0.5 /* for a dying daemon to tell the launcher */
#define DAEMON_EXIT_GRACE 3.0    /* between SIGTERM and SIGKILL for the daemon */
#define KEEPER_EXIT_TIMEOUT 5.0  /* the launcher waits for keepers to exit */
#define READER_TIMEOUT 3.0       /* for the reader of an interrupted job */
#define SURVIVAL_TIME 5.0        /* with --with-ft, a job that runs on so long has survived */
#define EARLY_EXIT_WAIT 0.4      /* ranks that end within it were not waiting */
#define KEEPER_REPORT_WAIT 1.5   /* for a failed node's keeper to say why */

NESTS(REORDER_TIME < SETTLE_TIME);
NESTS(KILL_GRACE + RELEASE_TIMEOUT < STOP_TIMEOUT);
NESTS(FINALIZE_WAIT < STOP_TIMEOUT);
NESTS(LINGER_TIME < FILTER_LINGER_TIME && DIAGNOSE_TIMEOUT <= FILTER_LINGER_TIME);
NESTS(FILTER_LINGER_TIME + LEFTOVERS_TIMEOUT + REMOVAL_TIMEOUT < FINISH_TIMEOUT);
NESTS(LAST_QUERY_TIMEOUT < FILTER_LINGER_TIME);
NESTS(SWEEP_TIMEOUT < KEEPER_EXIT_TIMEOUT);
NESTS(LAST_MESSAGE_TIMEOUT + KILL_GRACE < DAEMON_EXIT_GRACE);
NESTS(DAEMON_EXIT_GRACE < KEEPER_EXIT_TIMEOUT);
NESTS(KILL_GRACE < READER_TIMEOUT);

/* Linking a node. Every transport gets its try within --start-timeout. */
#define DEFAULT_START_TIMEOUT 30
#define RDMA_TIMEOUT 2.5            /* scaled to an unusual --start-timeout */
#define RDMA_ADDRESS_TIMEOUT 1.0    /* for one address, if there are more */
#define TCP_TIMEOUT_FACTOR 1.4      /* times RDMA_TIMEOUT: TCP can repeat a SYN twice */
#define CONNECTED_TIMEOUT_SHARE 0.5 /* of --start-timeout, once TCP has connected */
#define LAST_TRANSPORT_SHARE 0.6    /* of it, so that the launcher hears the reason */
#define HANDSHAKE_TIMEOUT 30.0      /* for a connection to show its ticket */
#define RDMA_CLOSE_TIME 1.0         /* minirun-rdma passes on the last bytes */
#define RDMA_EXIT_TIMEOUT 1.5       /* the launcher waits for that */

NESTS(RDMA_ADDRESS_TIMEOUT < RDMA_TIMEOUT);
NESTS(RDMA_TIMEOUT + DEFAULT_START_TIMEOUT * CONNECTED_TIMEOUT_SHARE < DEFAULT_START_TIMEOUT);
NESTS(CONNECTED_TIMEOUT_SHARE < LAST_TRANSPORT_SHARE && LAST_TRANSPORT_SHARE < 1);
NESTS(DEFAULT_START_TIMEOUT *LAST_TRANSPORT_SHARE < HANDSHAKE_TIMEOUT);
NESTS(RDMA_CLOSE_TIME < RDMA_EXIT_TIMEOUT);

/* Watching a link. No callback may run for anything like a heartbeat. */
#define LONGEST_TURN 0.05      /* of starting nodes, before the loop runs */
#define HEARTBEAT_INTERVAL 2.5 /* or a quarter of a shorter --node-timeout */
#define RDMA_BEAT_INTERVAL 3.0 /* minirun-rdma speaks for a launcher that is stopped */
#define WARNING_DELAY 2.6      /* nodes that fall silent together share a warning */
#define SILENCE_WARNING_TIME 10.0
#define DEFAULT_NODE_TIMEOUT 120

NESTS(LONGEST_TURN < HEARTBEAT_INTERVAL && HEARTBEAT_INTERVAL < WARNING_DELAY);
NESTS(HEARTBEAT_INTERVAL < RDMA_BEAT_INTERVAL);
NESTS(WARNING_DELAY + SILENCE_WARNING_TIME < DEFAULT_NODE_TIMEOUT);

/* Taking stacks. Each is counted from the request. */
#define STACKS_STOP_TIMEOUT 3.0   /* for ranks to stop, and minirun-stacks to load */
#define STACKS_HOLD_TIMEOUT 4.0   /* no rank is held for longer */
#define STACKS_TIMEOUT 4.3        /* the daemon answers with what it has */
#define STACKS_ANSWER_TIMEOUT 5.0 /* the launcher goes on without a node's stacks */

NESTS(STACKS_STOP_TIMEOUT + 1 <= STACKS_HOLD_TIMEOUT);
NESTS(STACKS_HOLD_TIMEOUT < STACKS_TIMEOUT && STACKS_TIMEOUT < STACKS_ANSWER_TIMEOUT);

/* The network between nodes. A stuck rank is told of within 20 s. */
#define SOCKET_LOOK_INTERVAL 3.0 /* between two looks at a node's sockets */
#define STUCK_SOCKET_TIME 5.5    /* a socket that is seen to be stuck for so long is suspected */
#define REFUSED_SOCKET_TIME 2.5  /* or for so long, if its own device refuses the packets */
#define SECOND_ROUND_DELAY 8.5   /* TCP repeats a SYN within it, for the first 15 s */
#define PROBE_ROUND_TIMEOUT 4.8  /* for probing a job's nodes */
#define PROBE_ROUND_STEP_TIMEOUT 0.9 /* for each of the two questions before the probes */
#define PROBE_ROUND_ANSWER_TIME 0.3  /* for the results to reach the launcher */
#define PROBE_ROUND_SILENCE 1.8      /* TCP can repeat a SYN once */
#define PROBE_SPREAD 0.5             /* a node begins all its TCP probes within it */
#define CHECK_SILENCE 3.5            /* twice */
#define CHECK_STEP_TIMEOUT 5.0       /* or half of a longer --start-timeout */

NESTS(SOCKET_LOOK_INTERVAL * 2 > STUCK_SOCKET_TIME &&
      SOCKET_LOOK_INTERVAL * 4 + PROBE_ROUND_TIMEOUT < 20);
NESTS(1 + SOCKET_LOOK_INTERVAL * 3 + SECOND_ROUND_DELAY + PROBE_SPREAD < 20);
NESTS(PROBE_ROUND_STEP_TIMEOUT * 2 + PROBE_SPREAD + PROBE_ROUND_SILENCE + PROBE_ROUND_ANSWER_TIME <
      PROBE_ROUND_TIMEOUT);
NESTS(PROBE_SPREAD + CHECK_SILENCE + PROBE_ROUND_ANSWER_TIME < CHECK_STEP_TIMEOUT);

/* Relays. None of these is a failure: the launcher then sends directly. */
#define RELAY_CONNECT_TIMEOUT 1.2 /* TCP can repeat a SYN once */
#define RELAY_STEP_TIMEOUT 2.0    /* for each of the two questions that build the tree */
#define RELAY_TICK 0.25           /* a node that waits for more says so to its children */
#define RELAY_SILENCE 1.5         /* of a parent */

NESTS(RELAY_CONNECT_TIMEOUT < RELAY_STEP_TIMEOUT && RELAY_TICK * 4 < RELAY_SILENCE);
