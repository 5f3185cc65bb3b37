// ESLint's rules for the report's page and its test. The program comes without its packages of presets.
const rules = ['array-callback-return', 'eqeqeq', 'no-cond-assign', 'no-const-assign', 'no-dupe-keys', 'no-empty', 'no-eval',
               'no-fallthrough', 'no-implied-eval', 'no-import-assign', 'no-redeclare', 'no-self-compare', 'no-shadow', 'no-undef',
               'no-unreachable', 'no-unsafe-optional-chaining', 'no-unused-vars', 'no-useless-escape', 'no-var', 'prefer-const'];
const browser = ['AbortController', 'Event', 'PointerEvent', 'URLSearchParams', 'addEventListener', 'devicePixelRatio', 'dispatchEvent',
                 'document', 'getComputedStyle', 'history', 'innerWidth', 'location', 'matchMedia'];

export default [{
  languageOptions: {globals: Object.fromEntries(browser.map(name => [name, 'readonly']))},
  rules: {
    ...Object.fromEntries(rules.map(name => [name, 'error'])),
    // A capture's texts must stay text.
    'no-restricted-properties': ['error', ...['innerHTML', 'outerHTML', 'insertAdjacentHTML'].map(property => ({property}))],
  },
}];
