// Light or dark: as the system has it, unless the user chose the other.

const root = document.documentElement;
const system = () => (matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light');

export function restoreTheme() {
  root.dataset.theme = localStorage.getItem('theme') ?? '';
}

export function switchTheme() {
  const next = (root.dataset.theme || system()) === 'dark' ? 'light' : 'dark';
  if (next === system()) localStorage.removeItem('theme');
  else localStorage.setItem('theme', next);
  restoreTheme();
}
