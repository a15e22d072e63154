// Loaded into every node process of a check. It acts only in a test runner.
'use strict';
const { appendFileSync, readFileSync, realpathSync, writeFileSync } = require('fs');
const { pathToFileURL } = require('url');
const { focus, kit, record } = require('./record.cjs');

const { argv, env, execArgv } = process;

/**
 * @param {...string} names
 * @returns {boolean} whether the command line has one of these words or flags
 */
const given = (...names) => argv.slice(2).some((arg) => names.includes(arg.split('=')[0]));

/**
 * @param {string} text
 * @returns {string}
 */
const literal = (text) => text.replace(/[.*+?^${}()|[\]\\]/g, '\\$&');

/**
 * Marks this process as the runner, and gives the arguments that keep it to the focus.
 * @param {string} runner
 * @param {(file: string) => string} filter
 * @returns {string[]}
 */
function claim(runner, filter) {
  env.RUNWARRANT_IN_TEST = '1';
  record({ runner });
  const tests = focus(runner);
  if (tests.length === 0 || given('-t', '--testNamePattern', '--runTestsByPath', '--findRelatedTests', 'related')) return [];
  const args = [...new Set(tests.map((test) => filter(test.unit)))];
  args.push(`--testNamePattern=${tests.map((test) => literal(test.name)).join('|')}`);
  return given('--passWithNoTests') ? args : [...args, '--passWithNoTests=true'];
}

/** @returns {void} */
function watchJest() {
  if (given('--version', '-v', '--help', '-h', '--listTests', '--showConfig', '--clearCache', '--init')) return;
  // Unlike a reporter, this leaves the project's own reporters in place.
  const processor = given('--testResultsProcessor') ? [] : [`--testResultsProcessor=${kit}/js/jest.cjs`];
  argv.splice(2, 0, ...claim('jest', literal), ...processor);
}

/** @returns {void} */
function watchVitest() {
  if (given('--version', '-v', '--help', '-h') || ['list', 'bench', 'init'].includes(argv[2])) return;
  // Vite 6 refuses to load a file from outside the project, but leaves a data URL to node.
  const source = `export { default } from ${JSON.stringify(pathToFileURL(`${kit}/js/vitest.mjs`))}`;
  const reporter = `data:text/javascript;base64,${Buffer.from(source).toString('base64')}`;
  const reporters = [...(given('--reporter') ? [] : ['--reporter=default']), `--reporter=${reporter}`];
  const end = argv.includes('--') ? argv.indexOf('--') : argv.length;
  argv.splice(end, 0, ...reporters, ...claim('vitest', (file) => file));
}

/**
 * @param {string} file
 * @returns {boolean}
 */
function usesNodeTest(file) {
  try {
    return !file.includes('/node_modules/') && /['"]node:test['"]/.test(readFileSync(file, 'utf8'));
  } catch {
    return false;
  }
}

/**
 * Leaves a script that starts this runner again, so that probes need not go through npm and the steps before it.
 * @returns {void}
 */
function keepStart() {
  env.RUNWARRANT_PROGRAM = `program${process.pid}`;
  const quoted = (/** @type {string} */ word) => `'${word.replace(/'/g, "'\\''")}'`;
  const variables = Object.keys(env).filter((name) => /^[A-Za-z_]\w*$/.test(name));
  const words = [process.cwd(), process.execPath, ...execArgv, ...argv.slice(1)];
  const lines = [...variables.map((name) => `export ${name}=${quoted(env[name] || '')}`), `set -- ${words.map(quoted).join(' ')}`];
  writeFileSync(`${env.RUNWARRANT_PROBING}/${env.RUNWARRANT_PROGRAM}.start`, `${lines.join('\n')}\n`);
}

/**
 * Readies a runner for probes, which need only its first failure.
 * @param {string} entry
 * @returns {void}
 */
function probeWith(entry) {
  const runner = /\/node_modules\/(mocha|jest|vitest|ava|jasmine|tape|uvu)(?:-cli)?\//.exec(entry);
  if (!runner) return;
  if (!env.RUNWARRANT_PROGRAM) keepStart();
  if (env.RUNWARRANT_BAIL && runner[1] === 'mocha' && !given('--bail', '-b', '--no-bail')) argv.splice(2, 0, '--bail');
}

/** @returns {void} */
function main() {
  // Marked lines write through this, in any kind of module and whatever a test mocks.
  if (env.RUNWARRANT_PROBING) {
    const files = { appendFileSync, readFileSync, get program() { return env.RUNWARRANT_PROGRAM; } };
    Object.assign(process, { runwarrantFiles: files });
  }
  if (env.RUNWARRANT_IN_TEST || env.PYTEST_CURRENT_TEST) return;
  // The stand-in for node brings this file back when a script sets NODE_OPTIONS afresh.
  if (env.PATH && !env.PATH.split(':').includes(`${kit}/node`)) env.PATH = `${kit}/node:${env.PATH}`;

  let entry = argv[1] || '';
  try {
    entry = realpathSync(argv[1]);
  } catch {
    // node -e, a name that node completes itself, or a file in Yarn's archives.
  }
  if (env.RUNWARRANT_PROBING) probeWith(entry);
  // A linter would only judge the marks, or code that is not the change's.
  if (env.RUNWARRANT_NO_LINTERS && /\/node_modules\/(eslint|prettier|standard|xo|oxlint|@biomejs\/biome)\//.test(entry)) process.exit(0);
  const isolated = !execArgv.some((arg) => arg.endsWith('test-isolation=none'));
  if (execArgv.includes('--test') && isolated) {
    // Each file's own process reports. Newer versions of node do not even load this here.
    record({ runner: 'node:test' });
  } else if (/\/(jest(-cli)?\/bin\/jest|react-scripts\/scripts\/test)\.js$/.test(entry)) {
    watchJest();
  } else if (entry.endsWith('/vitest/vitest.mjs')) {
    watchVitest();
  } else if (env.NODE_TEST_CONTEXT || !isolated || usesNodeTest(entry)) {
    env.RUNWARRANT_IN_TEST = '1';
    if (env.NODE_TEST_CONTEXT) {
      const files = focus('node:test').map((test) => test.unit);
      if (files.length > 0 && !files.includes(entry)) process.exit(0);
    }
    require('./node.cjs')(isolated ? entry : '', isolated && !usesNodeTest(entry));
  }
}

main();
