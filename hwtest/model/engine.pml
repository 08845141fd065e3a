/*
 * The queue engine's protocol, for spin, under sequential consistency. It follows
 * internal/queue/engine.h step by step: each statement is one access to shared memory. It leaves out the
 * scan's loads ahead, which only skip words that are full already.
 *
 * No slot is overwritten, none is rung before it is filled, no request is rung in part, doorbells
 * are contiguous and never concurrent, and no doorbell is lost: every wave waits for its last
 * post, unless it deferred that, so a lost one is a deadlock. Each BREAK_ macro removes one rule,
 * and must fail the check.
 */
#ifndef WAVES
#define WAVES 3
#endif
#ifndef POSTS
#define POSTS 1
#endif
#ifndef START
#define START 3 /* the counters' first value, so that a short run wraps */
#endif
#define DEPTH 4
#define WORD 2 /* slots in a word of the bitmap */

#define ODD_LAP(slot) ((slot) / DEPTH % 2)
#define WORD_OF(slot) ((slot) % DEPTH / WORD)
#define IS_MARKED(word, slot) ((((word) >> (slot) % WORD) & 1) != ODD_LAP(slot))

/* gda_qp.ringers */
#define BUSY 16
#define BACKLOG 8
#define RINGERS(rung, flags, count) ((rung) * 32 + (flags) + (count))
#define COUNT(ringers) ((ringers) % 8)
#define RUNG(ringers) ((ringers) / 32)

byte reserved = START, completed = START, doorbell = START;
short ringers = RINGERS(START, 0, 0);
byte marks[DEPTH / WORD];
byte holds[DEPTH];  /* one more than the slot whose request is there */
bit goes_on[DEPTH]; /* the request continues in the next slot */
bit ringing;

inline mark()
{
#ifdef BREAK_MARK_ORDER
    if
    :: count == 2 && WORD_OF(from) != WORD_OF(from + 1) ->
        marks[WORD_OF(from)] = marks[WORD_OF(from)] ^ (1 << from % WORD);
        marks[WORD_OF(from + 1)] = marks[WORD_OF(from + 1)] ^ 1
#else
    if
    :: count == 2 && WORD_OF(from) != WORD_OF(from + 1) ->
        marks[WORD_OF(from + 1)] = marks[WORD_OF(from + 1)] ^ 1;
        marks[WORD_OF(from)] = marks[WORD_OF(from)] ^ (1 << from % WORD)
#endif
    :: else -> marks[WORD_OF(from)] = marks[WORD_OF(from)] ^ (((1 << count) - 1) << from % WORD)
    fi
}

/* One load for each word. */
inline count_marked()
{
    count = 0;
    do
    :: d_step {
            do
            :: IS_MARKED(marks[WORD_OF(from + count)], from + count) ->
                count++;
                if
                :: (from + count) % WORD == 0 -> break
                :: else
                fi
            :: else -> at_gap = true; break
            od;
            skip
        }
        if
        :: at_gap -> at_gap = false; break
        :: else
        fi
    od
}

inline ring()
{
    d_step {
        assert(!ringing && from == doorbell);
        ringing = true;
        for (i : from .. from + count - 1) {
            assert(holds[i % DEPTH] == i + 1)
        }
        i = 0;
        assert(!goes_on[(from + count - 1) % DEPTH])
    }
    d_step { doorbell = from + count; ringing = false }
}

inline leave()
{
    ringers = ringers ^ RINGERS(from ^ (from + count), BUSY + backlog * BACKLOG, 0)
}

proctype wave()
{
    byte posts, from, count, end, i;
    short seen;
    bit backlog, at_gap, is_next, has_turn, defers;

    do
    :: posts < POSTS ->
        atomic {
            if
            :: count = 1
            :: count = 2 /* one long request */
            fi;
            from = reserved;
            reserved = from + count;
            end = reserved
        }
        atomic { seen = ringers; is_next = seen == RINGERS(from, 0, 0) }
#ifndef BREAK_ROOM
        end <= completed + DEPTH;
#endif
        d_step {
            for (i : from .. end - 1) {
                assert(holds[i % DEPTH] <= completed);
                holds[i % DEPTH] = i + 1;
                goes_on[i % DEPTH] = i + 1 < end
            }
            i = 0
        }
        atomic {
            if
            :: from / (DEPTH / 2) == end / (DEPTH / 2) -> defers = true; seen = ringers
            :: is_next && ringers == seen -> ringers = seen + BUSY; has_turn = true
            :: !is_next || ringers != seen
            fi
        }
        mark();
        if
        :: has_turn -> goto rings
        :: else
        fi;
        atomic {
            if
#ifdef BREAK_DEFERRAL
            :: defers -> goto posted
#else
            :: defers && seen == RINGERS(RUNG(seen), 0, 0) && ringers == seen -> goto posted
#endif
            :: else
            fi
        }
        atomic { seen = ringers; ringers++ }
        if
#ifdef BREAK_HAND_OVER
        :: COUNT(seen) == 0 && !(seen & BUSY)
#else
        :: COUNT(seen) == 0 -> atomic { !(ringers & BUSY); seen = ringers }
#endif
        :: else -> goto posted
        fi;
        ringers = RINGERS(RUNG(seen), BUSY, 0);
        from = RUNG(seen);
        count_marked();
#ifndef BREAK_BACKLOG
        backlog = reserved > from + count;
#endif
rings:
        if
        :: count > 0 -> ring()
        :: else
        fi;
        leave();
posted:
        atomic {
            end = (defers -> 0 : end);
            posts++; from = 0; count = 0; seen = 0; backlog = 0;
            is_next = 0; has_turn = 0; defers = 0
        }
    :: else -> break
    od;
    completed >= end
}

proctype nic()
{
end:
    do
    :: d_step { completed < doorbell; completed++ }
    od
}

init
{
    byte i;

    atomic {
        for (i : 0 .. START - 1) {
            marks[WORD_OF(i)] = marks[WORD_OF(i)] ^ (1 << i % WORD)
        }
        run nic();
        for (i : 1 .. WAVES) {
            run wave()
        }
    }
}
