// Each takes one mechanism out of the built code. `seed` is one that was last seen to break `rule`.
const edit = (file, from, to) => ({ file, from, to });
const actuation = (file, from, to) => edit(`core/actuation/${file}`, from, to);

export const MUTATIONS = [
  {
    without: 'the stored attempt',
    rule: 'never leaked',
    seed: 1,
    edits: [
      actuation(
        'pass/mutations.js',
        'context.storeAndConfirm(record, verb)',
        'context.storeAndConfirm({ ...record, attempt: undefined }, verb)',
      ),
    ],
  },
  {
    without: 'the gate on relatives',
    rule: 'never while busy',
    seed: 3,
    edits: [actuation('decision/gate.js', 'relativesGate(move, facts.relatives) ?? ', '')],
  },
  {
    without: "the kind's gates",
    rule: 'orderly deletion',
    seed: 8,
    edits: [actuation('decision/gate.js', ' ?? facts.objection', '')],
  },
  {
    without: 'the gate on policies',
    rule: 'policies hold',
    seed: 45,
    edits: [actuation('decision/gate.js', 'policyGate(move, facts.policy) ?? ', '')],
  },
  {
    without: 'the wait for a create in flight',
    rule: 'never leaked',
    seed: 14,
    edits: [actuation('decision/decide-deleting.js', 'mayLand(facts) || sight.arriving', 'false')],
  },
  {
    without: 'the age check of a shared list',
    rule: 'never while busy',
    seed: 1,
    edits: [edit('core/cloud/answers.js', ' && listing.askedAt > since', '')],
  },
  {
    without: "the cloud's words for a loss",
    rule: 'never silent',
    seed: 28,
    edits: [actuation('decision/decide-live.js', 'sight.cause ?? LOST', 'LOST')],
  },
  {
    without: 'the slowing of an idle list',
    rule: 'never idle work',
    seed: 1,
    edits: [edit('core/cloud/shared-list.js', '!reader.isEager()', 'false')],
  },
  {
    without: 'the live read before a delete',
    rule: 'orderly deletion',
    seed: 1822,
    edits: [actuation('pass/context.js', '!(await scope.isCurrent())', 'false')],
  },
  {
    without: 'the live read before a drain',
    rule: 'orderly deletion',
    seed: 36,
    edits: [edit('machine-api/node/live.js', 'await pass.readLive()', 'pass.object')],
  },
  {
    without: 'the list after a restore',
    rule: 'settles',
    seed: 16,
    edits: [edit('core/kube/relist.js', 'this.#isDue || this.#cancelTimer', 'true')],
  },
  {
    without: 'the token that derives from the uid, where nothing else recalls a create',
    rule: 'never two',
    seed: 639,
    edits: [
      actuation(
        'record/transitions.js',
        "derivedUuid('create', record.uid)",
        "derivedUuid('create', record.uid, String(now))",
      ),
      // These two cover for it in all but very rare runs.
      actuation('pass/context.js', ', memory.lastRecord)', ')'),
      actuation('record/backup.js', "if (backup.type === 'own')", 'if (false)'),
    ],
  },
  {
    without: 'the recovery of a lost record',
    rule: 'never two',
    seed: 3,
    edits: [
      actuation('pass/context.js', ', memory.lastRecord)', ')'),
      actuation('record/backup.js', 'history?.recordBackup', 'undefined'),
    ],
  },
  {
    without: 'the uid mark',
    rule: 'never leaked',
    seed: 2,
    edits: [actuation('record/ownership.js', '{ owner, uid: markedUid }', '{ owner }')],
  },
  {
    without: 'the finalizer on a Secret',
    rule: 'settles',
    seed: 11,
    edits: [actuation('secrets/keeper.js', '? !isUnused', '? false')],
  },
  {
    without: 'monotonic time',
    rule: 'one leader',
    seed: 313,
    edits: [edit('core/base/clock.js', 'clock.monotonic?.() ?? ', '')],
  },
  {
    without: "counting another process's times again",
    rule: 'never leaked',
    seed: 1,
    edits: [actuation('record/times.js', 'this.#times.size === 0', 'true')],
  },
  {
    without: "the set's rules for restored Machines",
    rule: 'orderly deletion',
    seed: 14,
    edits: [
      edit('machine-api/set/surplus.js', 'members.length - askedFor(set)', '0'),
      edit('machine-api/machine/observed.js', 'isObserved(machine) && !wouldLeak(machine)', 'true'),
    ],
  },
  {
    without: 'the guard against a foreground cascade',
    rule: 'policies hold',
    seed: 2,
    edits: [edit('machine-api/set/cascades.js', '!isDeleting(machine) || !protects(set)', 'true')],
  },
  {
    without: "the provider's check of an answer",
    rule: 'never leaked',
    seed: 34,
    edits: [
      edit(
        'conformance/simulation/provider/account.js',
        'schema.safeParse(answer)',
        'schema.safeParse({ resources: [], ...answer })',
      ),
    ],
  },
  {
    without: 'the release of dependents beside a stranger',
    rule: 'never leaked',
    seed: 10,
    edits: [actuation('decision/decide.js', 'isStranger(facts, sight) ?', 'false ?')],
  },
];
